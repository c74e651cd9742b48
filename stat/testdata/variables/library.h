void hold(void *keep);
int opaque(int value);
int in_library(int level);
extern int shared_count, never_used_here;
