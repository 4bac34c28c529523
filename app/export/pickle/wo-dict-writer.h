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
  WoMemo *fact_memos;    /* by context */
  WoMemo *forward_memos; /* by string */
} WoDictWriter;

void wo_dict_writer_init(WoDictWriter *self, const WoSymbols *symbols, WoOutput *output);
void wo_dict_writer_clear(WoDictWriter *self);

void wo_dict_writer_event(WoDictWriter *self, const WoEvent *event);
void wo_dict_writer_segment(WoDictWriter *self, const WoDevice *device, int index,
                            const WoSegment *segment);
void wo_dict_writer_mark(WoDictWriter *self, const WoMark *mark);
/* These two are lists. */
void wo_dict_writer_source_line(WoDictWriter *self, const WoSourceLine *line);
void wo_dict_writer_input(WoDictWriter *self, const WoInput *input);
