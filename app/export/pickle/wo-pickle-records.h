/* The dicts that a snapshot pickle is made of. Each string, frame and stack is written once. */
#pragma once

#include "export/pickle/wo-pickler.h"
#include "model/wo-snapshot.h"

typedef struct {
  WoPickler pickler;
  const WoSymbols *symbols;
  GHashTable *word_memos;
  WoMemo *string_memos;
  WoMemo *frame_memos;
  WoMemo *stack_memos;
  WoMemo *forward_memos; /* by string */
} WoRecordWriter;

void wo_record_writer_init(WoRecordWriter *self, const WoSymbols *symbols, WoOutput *output);
void wo_record_writer_clear(WoRecordWriter *self);

void wo_record_writer_event(WoRecordWriter *self, const WoEvent *event);
void wo_record_writer_segment(WoRecordWriter *self, const WoDevice *device, int index,
                              const WoSegment *segment);
void wo_record_writer_mark(WoRecordWriter *self, const WoMark *mark);
