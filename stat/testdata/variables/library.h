void hold(void *keep);
void escape(void *addresses);
int opaque(int value);
int in_library(int level);
extern int shared_count, never_used_here;
