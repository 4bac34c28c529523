#include "export/image/wo-rank-image.h"

#include "explain/wo-rank-account.h"

#include <glib/gi18n.h>

#define MARGIN 16
#define TEXT_SIZE 13
#define PARAGRAPH_GAP 6

/* Breaks it between words, and takes its lines off the top of `room` for as long as they fit. */
static void draw_paragraph(WoPen *pen, WoRect *room, const char *text, gboolean is_bold)
{
  WoTextStyle style = {pen->theme->text, .max_width = room->width, .size = TEXT_SIZE,
                       .bold = is_bold};
  WoTextStyle unbounded = {.size = TEXT_SIZE, .bold = is_bold};
  g_auto(GStrv) words = g_strsplit(text, " ", -1);
  for (char **word = words; *word != NULL && room->height >= WO_LINE_HEIGHT;) {
    g_autoptr(GString) line = g_string_new(*word++);
    for (; *word != NULL; word++) {
      g_autofree char *longer = g_strconcat(line->str, " ", *word, NULL);
      if (wo_pen_measure(pen, longer, unbounded) > room->width)
        break;
      g_string_assign(line, longer);
    }
    wo_pen_text(pen, room->x, room->y + WO_LINE_HEIGHT / 2.0, line->str, style);
    double taken = WO_LINE_HEIGHT + (*word == NULL ? PARAGRAPH_GAP : 0);
    room->y += taken;
    room->height -= taken;
  }
}

void wo_rank_image_draw(const WoRanks *ranks, const WoAnalysis *chosen, WoPen *pen, WoRect bounds)
{
  g_autoptr(WoRankAnswer) answer = wo_rank_answer_find(ranks, chosen, NULL);
  g_autoptr(WoRankPlot) plot = wo_rank_plot_new(ranks);
  WoRect room = {bounds.x + MARGIN, bounds.y, bounds.width - 2 * MARGIN, bounds.height / 2};
  draw_paragraph(pen, &room, ranks->headline, TRUE);
  for (guint i = 0; i < answer->reasons->len; i++)
    draw_paragraph(pen, &room, answer->reasons->pdata[i], FALSE);
  if (answer->fix != NULL)
    draw_paragraph(pen, &room, answer->fix, FALSE);
  if (plot->lines.len == 0) {
    draw_paragraph(pen, &room, _("No rank has a trace to draw."), FALSE);
    return;
  }
  WoRect rest = {bounds.x, room.y, bounds.width, bounds.y + bounds.height - room.y};
  wo_rank_plot_draw(plot, pen, rest, WO_NONE);
}
