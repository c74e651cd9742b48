/* Follows stdio at the program's end of its buffers: the line, and the bytes that it wants. stdio_table.h has the other end. */
#include "../interpose.h"
#include "../rank.h"
#include "descriptors.h"
#include "tracer.h"
#include "transfers.h"

#include <stdio_ext.h>

static FILE *opened_stream(const char *function, FILE *stream, const char *mode) {
  if (stream) opened(function, descriptor_of(stream), mode[0] == 'w');
  return stream;
}

#define STREAM_OPENERS(bits)                                                                                                              \
  WRAPPER(FILE *, fopen##bits, const char *path, const char *mode) { return opened_stream("fopen", NEXT(fopen##bits)(path, mode), mode); } \
  WRAPPER(FILE *, freopen##bits, const char *path, const char *mode, FILE *stream) {                                                      \
    int former = descriptor_of(stream);                                                                                                   \
    stream = NEXT(freopen##bits)(path, mode, stream);                                                                                     \
    closing(former);                                                                                                                      \
    return opened_stream("freopen", stream, mode);                                                                                        \
  }

STREAM_OPENERS()
STREAM_OPENERS(64)

/* After ungetc the stream may be reading from a second buffer. */
static int64_t unread_in(FILE *stream) {
  enum { IN_BACKUP = 0x100 };
  return stream->_IO_read_end - stream->_IO_read_ptr + (stream->_flags & IN_BACKUP ? stream->_IO_save_end - stream->_IO_save_base : 0);
}

#define PUTTING(function, stream, making)                                                                           \
  STREAM_CALL(call);                                                                                                \
  if (begin_stream_call(&call, descriptor_of(stream))) note_put(&call, function, CALLER, __fpending(stream), false); \
  __auto_type result = making;

#define GETTING(function, stream, wanted, making)                                         \
  STREAM_CALL(call);                                                                      \
  if (begin_stream_call(&call, descriptor_of(stream))) call.unread = unread_in(stream);   \
  __auto_type result = making;                                                            \
  if (call.descriptor >= 0) note_get(&call, function, CALLER, unread_in(stream), wanted);

#define PUT(type, name, function, stream, arguments, ...) \
  WRAPPER(type, name, __VA_ARGS__) {                      \
    PUTTING(function, stream, NEXT(name) arguments)       \
    return result;                                        \
  }

#define GET(type, name, function, wanted, arguments, ...)   \
  WRAPPER(type, name, __VA_ARGS__) {                        \
    GETTING(function, stream, wanted, NEXT(name) arguments) \
    return result;                                          \
  }

#define VARIADIC(name, statements, ...)  \
  WRAPPER(int, name, __VA_ARGS__, ...) { \
    va_list list;                        \
    va_start(list, format);              \
    statements va_end(list);             \
    return result;                       \
  }

#define PRINT(name, listed, function, stream, arguments, ...)                \
  PUT(int, listed, function, stream, arguments, __VA_ARGS__, va_list list) \
  VARIADIC(name, PUTTING(function, stream, NEXT(listed) arguments), __VA_ARGS__)

#define SCAN(name, listed)                                                                                \
  GET(int, listed, "fscanf", 0, (stream, format, list), FILE *stream, const char *format, va_list list) \
  VARIADIC(name, GETTING("fscanf", stream, 0, NEXT(listed)(stream, format, list)), FILE *stream, const char *format)

/* A seek may fill the buffer, but takes nothing from it. */
#define SEEK(name, arguments, ...)                   \
  WRAPPER(int, name, FILE *stream, __VA_ARGS__) {    \
    STREAM_CALL(call);                               \
    begin_stream_call(&call, descriptor_of(stream)); \
    return NEXT(name) arguments;                     \
  }

#define LOCKING(suffix)                                                                                                                            \
  PUT(size_t, fwrite##suffix, "fwrite", stream, (data, size, count, stream), const void *data, size_t size, size_t count, FILE *stream)            \
  PUT(int, fputs##suffix, "fputs", stream, (text, stream), const char *text, FILE *stream)                                                         \
  PUT(int, fputc##suffix, "fputc", stream, (byte, stream), int byte, FILE *stream)                                                                 \
  PUT(int, putc##suffix, "putc", stream, (byte, stream), int byte, FILE *stream)                                                                   \
  GET(size_t, fread##suffix, "fread", size * count, (data, size, count, stream), void *data, size_t size, size_t count, FILE *stream)              \
  GET(size_t, __fread##suffix##_chk, "fread", size * count, (data, room, size, count, stream), void *data, size_t room, size_t size, size_t count, \
      FILE *stream)                                                                                                                                \
  GET(char *, fgets##suffix, "fgets", 0, (text, size, stream), char *text, int size, FILE *stream)                                                 \
  GET(char *, __fgets##suffix##_chk, "fgets", 0, (text, room, size, stream), char *text, size_t room, int size, FILE *stream)                      \
  GET(int, fgetc##suffix, "fgetc", 0, (stream), FILE *stream)                                                                                      \
  GET(int, getc##suffix, "getc", 0, (stream), FILE *stream)

LOCKING()
LOCKING(_unlocked)
PUT(int, puts, "puts", stdout, (text), const char *text)
PUT(int, putchar, "putchar", stdout, (byte), int byte)
PRINT(printf, vprintf, "printf", stdout, (format, list), const char *format)
PRINT(fprintf, vfprintf, "fprintf", stream, (stream, format, list), FILE *stream, const char *format)
PRINT(__printf_chk, __vprintf_chk, "printf", stdout, (flag, format, list), int flag, const char *format)
PRINT(__fprintf_chk, __vfprintf_chk, "fprintf", stream, (stream, flag, format, list), FILE *stream, int flag, const char *format)
GET(ssize_t, getline, "getline", 0, (line, room, stream), char **line, size_t *room, FILE *stream)
GET(ssize_t, getdelim, "getdelim", 0, (line, room, end, stream), char **line, size_t *room, int end, FILE *stream)
GET(ssize_t, __getdelim, "getline", 0, (line, room, end, stream), char **line, size_t *room, int end, FILE *stream)
SCAN(fscanf, vfscanf)
SCAN(__isoc99_fscanf, __isoc99_vfscanf)
#if __GLIBC_PREREQ(2, 38)
SCAN(__isoc23_fscanf, __isoc23_vfscanf)
#endif
SEEK(fseek, (stream, offset, whence), long offset, int whence)
SEEK(fseeko, (stream, offset, whence), off_t offset, int whence)
SEEK(fseeko64, (stream, offset, whence), off_t offset, int whence)
SEEK(fsetpos, (stream, position), const void *position)
SEEK(fsetpos64, (stream, position), const void *position)
