/* Reads from a binary's call frame information where a function's caller is to be found. */
#pragma once
#include "../rank.h"

#if defined(__x86_64__)
enum { FRAME_POINTER = 6, STACK_POINTER = 7 }; /* as DWARF numbers the registers */
#else
enum { FRAME_POINTER = 29, STACK_POINTER = 31 };
#endif

/* What the canonical frame address, the caller's stack pointer, is counted from. */
enum frame_base {
  BASE_UNKNOWN,
  BASE_STACK_POINTER,
  BASE_FRAME_POINTER,
  BASE_SAVED, /* it lies in the frame, at the offset from the frame pointer: gcc has realigned the stack */
};

enum saved_where { NOT_SAVED, SAVED_AT_OFFSET, SAVED_AT_FRAME_POINTER, SAVED_ELSEWHERE };

struct saved_register {
  enum saved_where where;
  int32_t offset; /* from the canonical frame address */
};

struct frame_rule {
  enum frame_base base;
  int32_t offset;
  struct saved_register return_address, frame_pointer;
};

struct frame_program {
  uint64_t code_unit, return_column;
  int64_t data_unit;
  uintptr_t reached, wanted; /* addresses in the function */
  struct frame_rule rule, initial, remembered[8];
  unsigned remembered_count;
};

static uint64_t read_leb128(const uint8_t **at, bool is_signed) {
  uint64_t value = 0;
  unsigned shift = 0;
  uint8_t byte;
  do {
    byte = *(*at)++;
    if (shift < 64) value |= (uint64_t)(byte & 0x7f) << shift;
    shift += 7;
  } while (byte & 0x80);
  return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static uint64_t read_unsigned(const uint8_t **at) { return read_leb128(at, false); }
static int64_t read_signed(const uint8_t **at) { return read_leb128(at, true); }

static uint32_t read_fixed(const uint8_t **at, size_t size) {
  uint32_t value = 0;
  memcpy(&value, *at, size);
  *at += size;
  return value;
}

static void save_register(struct frame_program *p, uint64_t column, enum saved_where where, int64_t units) {
  struct saved_register saved = {where, units * p->data_unit};
  if (column == p->return_column) p->rule.return_address = saved;
  if (column == FRAME_POINTER) p->rule.frame_pointer = saved;
}

static void restore_register(struct frame_program *p, uint64_t column) {
  if (column == p->return_column) p->rule.return_address = p->initial.return_address;
  if (column == FRAME_POINTER) p->rule.frame_pointer = p->initial.frame_pointer;
}

static enum frame_base base_in(uint64_t column) {
  return column == STACK_POINTER ? BASE_STACK_POINTER : column == FRAME_POINTER ? BASE_FRAME_POINTER : BASE_UNKNOWN;
}

/* Moves past an expression. It returns whether that is the frame pointer plus an offset, or with loads, what lies there. */
static bool read_expression(const uint8_t **at, bool loads, int32_t *offset) {
  enum { OP_DEREF = 0x06, OP_BREG0 = 0x70 };
  uint64_t length = read_unsigned(at);
  const uint8_t *operation = *at;
  *at += length;
  if (length < 2 || *operation++ != OP_BREG0 + FRAME_POINTER) return false;
  *offset = read_signed(&operation);
  return operation + loads == *at && (!loads || *operation == OP_DEREF);
}

/* The instructions of DWARF 5, section 6.4.2, and GNU's. */
enum {
  CFA_NOP = 0x00, CFA_ADVANCE_LOC1 = 0x02, CFA_ADVANCE_LOC2, CFA_ADVANCE_LOC4, CFA_OFFSET_EXTENDED, CFA_RESTORE_EXTENDED, CFA_UNDEFINED,
  CFA_SAME_VALUE, CFA_REGISTER, CFA_REMEMBER_STATE, CFA_RESTORE_STATE, CFA_DEF_CFA, CFA_DEF_CFA_REGISTER, CFA_DEF_CFA_OFFSET,
  CFA_DEF_CFA_EXPRESSION, CFA_EXPRESSION, CFA_OFFSET_EXTENDED_SF, CFA_DEF_CFA_SF, CFA_DEF_CFA_OFFSET_SF, CFA_VAL_EXPRESSION = 0x16,
  CFA_NEGATE_RA_STATE = 0x2d, CFA_GNU_ARGS_SIZE,
  CFA_ADVANCE_LOC = 0x40, CFA_OFFSET = 0x80, CFA_RESTORE = 0xc0, /* with an operand in the low bits */
};

static bool run_register_instruction(struct frame_program *p, uint8_t code, const uint8_t **at) {
  uint64_t column = read_unsigned(at);
  int32_t offset;
  switch (code) {
    case CFA_OFFSET_EXTENDED: save_register(p, column, SAVED_AT_OFFSET, read_unsigned(at)); break;
    case CFA_OFFSET_EXTENDED_SF: save_register(p, column, SAVED_AT_OFFSET, read_signed(at)); break;
    case CFA_RESTORE_EXTENDED: restore_register(p, column); break;
    case CFA_UNDEFINED: save_register(p, column, SAVED_ELSEWHERE, 0); break;
    case CFA_SAME_VALUE: save_register(p, column, NOT_SAVED, 0); break;
    case CFA_REGISTER: save_register(p, column, SAVED_ELSEWHERE, read_unsigned(at)); break;
    case CFA_EXPRESSION:
    case CFA_VAL_EXPRESSION: {
      bool at_frame_pointer = read_expression(at, false, &offset) && !offset && code == CFA_EXPRESSION;
      save_register(p, column, at_frame_pointer ? SAVED_AT_FRAME_POINTER : SAVED_ELSEWHERE, 0);
      break;
    }
    case CFA_DEF_CFA_REGISTER: p->rule.base = base_in(column); break;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
      p->rule.base = base_in(column);
      p->rule.offset = code == CFA_DEF_CFA ? (int64_t)read_unsigned(at) : read_signed(at) * p->data_unit;
      break;
    default: return false;
  }
  return true;
}

/* Returns false for one that it does not know. */
static bool run_instruction(struct frame_program *p, const uint8_t **at) {
  uint8_t code = *(*at)++;
  uint8_t operand = code & 0x3f;
  switch (code >= CFA_ADVANCE_LOC ? code - operand : code) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE: break;
    case CFA_GNU_ARGS_SIZE: read_unsigned(at); break;
    case CFA_ADVANCE_LOC: p->reached += operand * p->code_unit; break;
    case CFA_ADVANCE_LOC1: p->reached += read_fixed(at, 1) * p->code_unit; break;
    case CFA_ADVANCE_LOC2: p->reached += read_fixed(at, 2) * p->code_unit; break;
    case CFA_ADVANCE_LOC4: p->reached += read_fixed(at, 4) * p->code_unit; break;
    case CFA_OFFSET: save_register(p, operand, SAVED_AT_OFFSET, read_unsigned(at)); break;
    case CFA_RESTORE: restore_register(p, operand); break;
    case CFA_DEF_CFA_OFFSET: p->rule.offset = read_unsigned(at); break;
    case CFA_DEF_CFA_OFFSET_SF: p->rule.offset = read_signed(at) * p->data_unit; break;
    case CFA_DEF_CFA_EXPRESSION: p->rule.base = read_expression(at, true, &p->rule.offset) ? BASE_SAVED : BASE_UNKNOWN; break;
    case CFA_REMEMBER_STATE:
      if (p->remembered_count == sizeof p->remembered / sizeof *p->remembered) return false;
      p->remembered[p->remembered_count++] = p->rule;
      break;
    case CFA_RESTORE_STATE:
      if (!p->remembered_count) return false;
      p->rule = p->remembered[--p->remembered_count];
      break;
    default: return run_register_instruction(p, code, at);
  }
  return true;
}

static bool run_instructions(struct frame_program *p, const uint8_t *at, const uint8_t *end) {
  while (at < end && p->reached <= p->wanted)
    if (!run_instruction(p, &at)) return false;
  return true;
}

/* It is 0 for a pointer whose size varies. */
static size_t pointer_size(uint8_t encoding) {
  static const uint8_t sizes[8] = {sizeof(void *), 0, 2, 4, 8};
  return sizes[encoding & 7];
}

/* Returns the size of an address in the entries of functions, or 0 for a signal's frame and whatever else is unusual. */
static size_t read_augmentation(const char *letters, const uint8_t *data) {
  size_t address_size = sizeof(void *);
  for (; *letters; letters++) {
    if (*letters == 'R') address_size = pointer_size(*data++);
    else if (*letters == 'L') data++;
    else if (*letters == 'P' && pointer_size(*data)) data += 1 + pointer_size(*data);
    else if (*letters != 'B' && *letters != 'G') return 0;
  }
  return address_size;
}

/* The compiler's runtime finds a function's entry in .eh_frame, also for code that a program has generated. */
struct frame_bases {
  void *text, *data, *function;
};
const uint8_t *_Unwind_Find_FDE(void *address, struct frame_bases *bases);

/* The rule at an instruction. Its base is unknown if it cannot be followed. */
static struct frame_rule read_frame_rule(uintptr_t address) {
  const struct frame_rule unknown = {0};
  struct frame_bases bases;
  const uint8_t *entry = _Unwind_Find_FDE((void *)address, &bases);
  if (!entry) return unknown;
  uint32_t entry_length = read_fixed(&entry, 4);
  const uint8_t *entry_end = entry + entry_length;
  const uint8_t *common = entry; /* what the entries of many functions share */
  common -= read_fixed(&entry, 4);

  uint32_t common_length = read_fixed(&common, 4);
  const uint8_t *common_end = common + common_length;
  const char *augmentation = (const char *)common + 5; /* after the id and the version */
  if (augmentation[0] != 'z') return unknown;
  common = (const uint8_t *)augmentation + strlen(augmentation) + 1;
  struct frame_program p = {.reached = (uintptr_t)bases.function, .wanted = address};
  p.code_unit = read_unsigned(&common);
  p.data_unit = read_signed(&common);
  p.return_column = read_unsigned(&common);
  uint64_t common_data = read_unsigned(&common);
  size_t address_size = read_augmentation(augmentation + 1, common);
  if (!address_size || !run_instructions(&p, common + common_data, common_end)) return unknown;

  p.initial = p.rule;
  entry += 2 * address_size; /* the function's start and length */
  uint64_t entry_data = read_unsigned(&entry);
  return run_instructions(&p, entry + entry_data, entry_end) ? p.rule : unknown;
}
