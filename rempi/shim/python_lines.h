/* The part of the shared memory through which an agent follows the Python lines of one thread of a replay.
 * rempi/pythonlines.go mirrors this file. */
#pragma once
#include <stdint.h>

enum { PYTHON_BREAKPOINTS = 256, PYTHON_PATH_BYTES = 4096 };

enum python_step { STEP_NONE, STEP_OVER, STEP_INTO, STEP_OUT };

enum python_stop_kind {
  STOP_FOR_FILE, /* to ask for the number of the file in path */
  STOP_AT_LINE,
  STOP_AT_RETURN, /* or at a yield */
  STOP_AT_UNWINDING,
};

enum python_stop_flag {
  STOP_RAISED = 1,     /* an exception has reached the frame since its last line began */
  STOP_CALLED_MPI = 2, /* in that time */
  STOP_ENDS_STEP = 4,
};

enum python_trouble {
  TROUBLE_NONE,
  TROUBLE_NO_API,
  TROUBLE_DISPLACED, /* the program has set a trace function of its own */
};

/* Where the thread stands. All of it is the rank's. */
struct python_stop {
  uint32_t kind, flags;
  uint32_t file, line;
  uint32_t from; /* the frame's line before, or 0 */
  uint32_t epoch;
  uint64_t pthread;
};

struct python_lines {
  /* agent */
  uint32_t epoch;      /* odd while lines are wanted; raised to begin and to end */
  uint32_t tid;        /* the kernel's id of the thread */
  uint32_t follows;    /* the thread stops on each edge, the way from one line to the next, until that is muted */
  uint32_t step, step_serial;
  uint32_t answered; /* futex: the stop from which the thread may go on */
  uint32_t answer;   /* to STOP_FOR_FILE: the file's number, or 0 if its lines are not wanted. To others: 1 mutes the edge */
  uint32_t breakpoint_count;
  uint64_t breakpoints[PYTHON_BREAKPOINTS]; /* the file's number in the upper half, and the line */

  /* rank */
  uint32_t stops; /* futex: raised once stop is filled in */
  uint32_t trouble;
  uint32_t installed; /* the epoch for which the thread has line events */
  uint32_t unused;
  struct python_stop stop;
  char path[PYTHON_PATH_BYTES];
};
