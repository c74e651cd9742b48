/* What the compiler and the headers expect of a C library. */
#include <stddef.h>

/* Keeps the compiler from turning a loop into a call of the function that it is in. */
#define OPAQUE __asm__ volatile("" ::: "memory")

void *memcpy(void *to, const void *from, size_t size) {
  for (size_t i = 0; i < size; i++) {
    ((char *)to)[i] = ((const char *)from)[i];
    OPAQUE;
  }
  return to;
}

void *memset(void *to, int byte, size_t size) {
  for (size_t i = 0; i < size; i++) {
    ((char *)to)[i] = byte;
    OPAQUE;
  }
  return to;
}

size_t strlen(const char *text) {
  size_t length = 0;
  for (; text[length]; length++) OPAQUE;
  return length;
}

int strcmp(const char *one, const char *other) {
  while (*one && *one == *other) one++, other++;
  return (unsigned char)*one - (unsigned char)*other;
}
