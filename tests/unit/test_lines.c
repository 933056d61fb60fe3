/* Our reader of line tables against libdw's. Arguments are further ELF files to
 * compare. */
#include <dwarf.h>
#include <fcntl.h>
#include <glob.h>

#include "schema/base/text.h"
#include "schema/dwarf/dies.h"
#include "schema/dwarf/line_table.h"
#include "schema/dwarf/lines.h"
#include "tests/support/code_objects.h"
#include "tests/support/test.h"

static char **more_paths;

static bool is_code_of(Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;)
		if (start && start <= address && address < end)
			return true;
	return false;
}

/* libdw sorts such a row after the end, and then takes it to cover the gap that follows. */
static bool is_at_end_of_sequence(Dwarf_Die *unit, Dwarf_Line *row)
{
	Dwarf_Addr address, other;
	Dwarf_Lines *rows;
	size_t count = 0;

	dwarf_lineaddr(row, &address);
	dwarf_getsrclines(unit, &rows, &count);
	for (size_t i = 0; i < count; i++) {
		bool is_end;

		dwarf_lineaddr(dwarf_onesrcline(rows, i), &other);
		dwarf_lineendsequence(dwarf_onesrcline(rows, i), &is_end);
		if (is_end && other == address)
			return true;
	}
	return false;
}

static size_t compare_address(struct lines *lines, Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	int line;

	if (!is_code_of(unit, address) || dwarf_lineno(row, &line))
		return 0;

	struct source_line ours = lines_at(lines, unit, address);

	if (!ours.file && is_at_end_of_sequence(unit, row))
		return 0;
	assert_int_equal(ours.line, line);
	assert_true(text_ends_with(ours.file, dwarf_linesrc(row, NULL, NULL)));
	free(ours.file);
	return 1;
}

static size_t compare_unit(struct lines *lines, Dwarf_Die *unit)
{
	size_t count = 0, compared = 0;
	Dwarf_Lines *rows;

	dwarf_getsrclines(unit, &rows, &count);
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr address;
		bool ends_prologue;

		dwarf_lineaddr(dwarf_onesrcline(rows, i), &address);
		dwarf_lineprologueend(dwarf_onesrcline(rows, i), &ends_prologue);
		compared += compare_address(lines, unit, address);
		compare_address(lines, unit, address - 1);
		if (ends_prologue && is_code_of(unit, address)) {
			assert_false(lines_in_prologue(lines, unit, address, address));
			assert_true(lines_in_prologue(lines, unit, address + 1, address + 1));
		}
	}
	return compared;
}

static size_t compare_file(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);
	struct lines *lines = dwarf ? lines_create(dwarf) : NULL;
	size_t compared = 0;
	Dwarf_Die unit;

	for (Dwarf_CU *next = NULL;
	     !dwarf_get_units(dwarf, next, &next, NULL, NULL, &unit, NULL);) {
		compared += compare_unit(lines, &unit);
	}
	lines_destroy(lines);
	dwarf_end(dwarf);
	return compared;
}

TEST(every_row_is_as_libdw_reads_it)
{
	size_t compared = compare_file("/proc/self/exe");
	glob_t found;

	assert_int_equal(glob(CODE_OBJECT("*"), 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		compared += compare_file(found.gl_pathv[i]);
	globfree(&found);
	assert_true(compared > 500);
	for (char **path = more_paths; *path; path++)
		print_message("%s: %zu rows\n", *path, compare_file(*path));
}

TEST(a_changed_table_is_read_within_bounds)
{
	static const char *const paths[] = { CODE_OBJECT("gfx942-O2"),
					     CODE_OBJECT("gfx90a-dwarf4") };
	uint64_t seed = 1;

	for (size_t round = 0; round < 4000; round++) {
		CLEANUP(code_image_destroy_at)
		struct code_image *image = test_image_open(paths[round % COUNT_OF(paths)]);
		struct cursor whole = dwarf_section(code_image_lock_dwarf(image), "line");
		AUTO_FREE uint8_t *bytes = xmemdup(whole.data, whole.size);
		struct line_sections sections = { .lines = cursor_over(bytes, whole.size) };
		struct line_table table = { 0 };

		code_image_unlock_dwarf(image);
		for (unsigned i = 0; i < 3; i++)
			bytes[random_next(&seed) % whole.size] = (uint8_t)random_next(&seed);
		assert_true(line_table_read(&sections, 0, NULL, &table) <= whole.size);
		assert_true(table.rows.count + table.files.count <= whole.size);
		vec_each(sequence, &table.sequences)
			assert_true(sequence->count &&
				    sequence->first + sequence->count <= table.rows.count);
		line_table_deinit(&table);
	}
}

int main(__attribute__((unused)) int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_row_is_as_libdw_reads_it),
		cmocka_unit_test(a_changed_table_is_read_within_bounds),
	};

	more_paths = argv + 1;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
