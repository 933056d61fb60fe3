/* Threads in the middle of transfers, which a careless stop would cut short. */
#pragma once

/* Each is blocked halfway through one call when this returns, and stays so until the end. */
void start_blocked_transfers(void);
/* Each makes large calls without a break, so that a stop often finds it running in one. */
void start_flowing_transfers(void);
/* Lets them finish. Returns how many calls moved too few bytes, or the wrong ones. */
long end_transfers(void);
