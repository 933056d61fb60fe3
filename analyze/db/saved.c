#include "analyze/db/saved.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "analyze/db/schema.h"
#include "schema/base/temporary.h"
#include "schema/base/text.h"

enum { COPY_SIZE = 1 << 20 };

bool saved_has_magic(const void *start, size_t size)
{
	static const char magic[] = "SQLite format 3";

	return size >= sizeof(magic) && memcmp(start, magic, sizeof(magic)) == 0;
}

/* PATH is unlinked as soon as SQLite has it open, so nothing is left behind. */
static struct error *back_up(struct db *db, const char *path)
{
	sqlite3 *copy;
	int status = sqlite3_open_v2(path, &copy, SQLITE_OPEN_READWRITE, NULL);

	if (!status)
		status = sqlite3_exec(copy, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF",
				      NULL, NULL, NULL);
	unlink(path);

	sqlite3_backup *backup =
		status ? NULL : sqlite3_backup_init(copy, "main", db->handle, "main");

	if (backup) {
		sqlite3_backup_step(backup, -1);
		sqlite3_backup_finish(backup);
	}

	struct error *error =
		sqlite3_errcode(copy) ? error_new("%s: %s", path, sqlite3_errmsg(copy)) : NULL;

	sqlite3_close(copy);
	return error;
}

/* SQLite writes only to a file that it opens by name, which FILE may lack. */
struct error *saved_write(struct db *db, struct outfile *file)
{
	AUTO_FREE char *path = xasprintf("%s/shmemanalyze-XXXXXX", temporary_folder());
	AUTO_CLOSE int fd = mkostemp(path, O_CLOEXEC);
	AUTO_FREE char *buffer = xmalloc(COPY_SIZE);
	ssize_t size;

	if (fd < 0)
		return error_errno("%s", path);
	TRY(back_up(db, path));
	while ((size = read(fd, buffer, COPY_SIZE)) > 0)
		TRY(outfile_write(file, buffer, (size_t)size));
	return size < 0 ? error_errno("%s", path) : outfile_publish(file);
}

static struct error *check_version(struct db *saved)
{
	int64_t application = db_int(saved, "PRAGMA application_id");
	int64_t version = db_int(saved, "PRAGMA user_version");

	TRY(db_check(saved));
	if (application != DATABASE_APPLICATION_ID)
		return error_new("not a database that shmemanalyze wrote");
	if (version < 1 || version > DATABASE_VERSION)
		return error_new(
			"database version %lld, but this shmemanalyze reads versions 1 to %d",
			(long long)version, DATABASE_VERSION);
	return NULL;
}

/* SQLite reads from memory only since 3.36. So use a temporary file, which is unlinked once SQLite
 * has opened it. */
static struct error *open_bytes(const void *bytes, size_t size, struct db **db)
{
	char *path = xasprintf("%s/shmemanalyze-XXXXXX", temporary_folder());
	CLEANUP(outfile_close)
	struct outfile copy = { mkostemp(path, O_CLOEXEC), xstrdup(path), .temporary = path };

	if (copy.fd < 0)
		return error_errno("%s", path);
	TRY(outfile_write(&copy, bytes, size));
	return db_open_file(path, db);
}

struct error *saved_open(const char *path, const void *bytes, size_t size, struct db **saved)
{
	CLEANUP(db_close_at) struct db *db = NULL;

	TRY(error_wrap(bytes ? open_bytes(bytes, size, &db) : db_open_file(path, &db), "%s", path));
	TRY(error_wrap(check_version(db), "%s", path));
	*saved = TAKE(db);
	return NULL;
}

struct error *saved_check_pages(struct db *saved)
{
	each_row(row, saved, "PRAGMA quick_check(1)")
		if (strcmp(row_text(&row, 0) ?: "", "ok") != 0)
			return error_new("the database is damaged");
	return db_check(saved);
}

bool saved_is_current(struct db *saved)
{
	int64_t count = 0;

	/* The indexes that SQLite makes for a table's keys have no text. */
	each_row(row, saved, "SELECT sql FROM sqlite_master") {
		const char *sql = row_text(&row, 0);

		if (sql && (!text_starts_with(sql, "CREATE ") || !schema_declares(sql)))
			return false;
		count++;
	}
	return db_int(saved, "SELECT schema_hash = ? AND declarations = ? FROM database_info",
		      SQL_INT(schema_hash()), SQL_INT(count));
}
