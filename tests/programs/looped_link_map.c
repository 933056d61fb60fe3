/* Makes the dynamic loader's list of libraries a ring, prints a line, and waits. */
#include <link.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(void)
{
	struct link_map *last = _r_debug.r_map;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	setlinebuf(stdout);
	while (last->l_next)
		last = last->l_next;
	last->l_next = _r_debug.r_map;
	puts("ready");
	for (;;)
		pause();
}
