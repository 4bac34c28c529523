/* Byte offsets in the structures of 64-bit CPython with the GIL, from its internal headers. */
#pragma once

#define WC_NO_FIELD (-1)

typedef struct {
  int minor;
  struct {
    int frame;
    int cframe_frame; /* where `frame` leads to a _PyCFrame first */
  } thread;
  struct {
    int previous;
    int code;
    int instruction; /* a pointer, or without `owner` an index */
    int owner;
    int locals;
  } frame;
  struct {
    int file;
    int function;
    int first_line;
    int instructions;
    int first_traceable;
  } code;
  int index_scale; /* bytes for each step of an instruction's index */
  int ascii_data;
  int compact_data;
} WcPythonLayout;

static const WcPythonLayout wc_python_layouts[] = {
    {9, {24, WC_NO_FIELD}, {24, 32, 104, WC_NO_FIELD, 360}, {104, 112, 40}, 1, 48, 72},
    {10, {24, WC_NO_FIELD}, {24, 32, 96, WC_NO_FIELD, 352}, {104, 112, 40}, 2, 48, 72},
    {11, {56, 8}, {48, 32, 56, 69, 72}, {112, 120, 72, 184, 168}, 2, 48, 72},
    {12, {56, 0}, {8, 0, 56, 70, 72}, {112, 120, 68, 192, 176}, 2, 40, 56},
    {13, {72, WC_NO_FIELD}, {8, 0, 56, 70, 72}, {112, 120, 68, 200, 184}, 2, 40, 56},
    {14, {72, WC_NO_FIELD}, {8, 0, 56, 74, 80}, {112, 120, 68, 208, 192}, 2, 40, 56},
    {15, {72, WC_NO_FIELD}, {8, 0, 56, 74, 80}, {112, 120, 68, 208, 192}, 2, 40, 56},
};

/* These are the same in all of them. */
enum {
  WC_OBJECT_TYPE = 8,
  WC_TYPE_NAME = 24,
  WC_FRAME_DATA = 24, /* from 3.11 on, where a frame object only points to the frame */

  WC_STRING_LENGTH = 16,
  WC_STRING_HASH = 24,
  WC_STRING_STATE = 32,
  WC_STRING_IS_COMPACT = 1 << 5,
  WC_STRING_IS_ASCII = 1 << 6,

  WC_OWNER_GENERATOR = 1,
  WC_OWNER_INTERPRETER = 3, /* this and above: a frame that marks a call from C */
  WC_POINTER_TAG = 3,
  WC_LARGEST_OFFSET = 208,
};
