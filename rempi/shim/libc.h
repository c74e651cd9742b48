/* Chooses the C library's features. That works only before its first header, so every file
 * includes this one, or one that does, before any header of the system. */
#pragma once
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE /* its inline versions collide with our wrappers */
