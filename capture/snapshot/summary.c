#include <ctype.h>
#include <inttypes.h>

#include "capture/snapshot/snapshot.h"
#include "schema/base/text.h"

char *snapshot_summary_text(const struct snapshot_summary *summary)
{
	return xasprintf("%s, %" PRIu64 " thread%s, %" PRIu64 " wave%s, paused for %.1f ms",
			 text_of_size(summary->size).text, summary->thread_count,
			 summary->thread_count == 1 ? "" : "s", summary->wave_count,
			 summary->wave_count == 1 ? "" : "s", (double)summary->pause_ns / 1e6);
}

char *snapshot_file_name(const struct snapshot_summary *summary, unsigned sample)
{
	AUTO_FREE char *host = xstrdup(summary->identity.host);
	AUTO_FREE char *pe = summary->pe == UNKNOWN_RANK ? xstrdup("unknown") :
							   xasprintf("%" PRId64, summary->pe);

	for (char *letter = host; *letter; letter++)
		if (!isalnum((unsigned char)*letter) && !strchr("-._", *letter))
			*letter = '-';
	return xasprintf("pe%s_pid_%d_%s_%u.zst", pe, summary->identity.pid, host, sample);
}
