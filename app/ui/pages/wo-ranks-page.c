#include "ui/pages/wo-ranks-page.h"

#include "ui/widgets/wo-table.h"

#include <glib/gi18n.h>

static void open_rank(GtkWidget *widget, guint index, const WoRanks *ranks)
{
  gtk_widget_activate_action(widget, "win.open-path", "^ay", ranks->ranks.data[index].path);
}

static void open_chosen_rank(GtkWidget *button, const WoRanks *ranks)
{
  open_rank(button, ranks->chosen, ranks);
}

static const char *note_on(const WoRanks *ranks, gsize index)
{
  const WoRank *rank = &ranks->ranks.data[index];
  if (rank->error != NULL)
    return rank->error;
  if (rank->died_of_oom)
    return _("Out of memory");
  const WoWarning *warning = wo_warnings_find_serious(rank->warnings);
  if (warning != NULL)
    return warning->headline;
  if (rank->n_ooms > 0)
    return _("Recovered from an OOM");
  return index == ranks->chosen && ranks->notable == WO_NOTABLE_OUTLIER ? _("Stands out") : "";
}

static WoLabel format_known(gint64 number)
{
  return number >= 0 ? wo_format_count(number) : (WoLabel){"–"};
}

static void add_rank(WoTable *table, const WoRanks *ranks, gsize index)
{
  const WoTheme *theme = wo_theme_get(adw_style_manager_get_dark(adw_style_manager_get_default()));
  const WoRank *rank = &ranks->ranks.data[index];
  const WoFigures *figures = &rank->figures;
  g_autofree char *note = wo_text_printable(note_on(ranks, index));
  WoLabel number = format_known(rank->rank);
  WoLabel step = format_known(rank->step);
  WoLabel allocated =
      rank->error == NULL ? wo_format_bytes(figures->peak_allocated) : format_known(-1);
  WoLabel reserved =
      rank->error == NULL ? wo_format_bytes(figures->peak_reserved) : format_known(-1);
  double share =
      (double)figures->peak_allocated / (double)MAX(ranks->ranks.data[0].figures.peak_allocated, 1);

  WoTableRow row = {
      .id = (guint32)index,
      .color = *note != '\0' ? theme->alarm : theme->hues[0],
      .tooltip = rank->error != NULL ? note : NULL,
      .cells = {{number.text, (double)rank->rank},
                {step.text, (double)rank->step},
                {allocated.text, share},
                {reserved.text, (double)figures->peak_reserved},
                {rank->name},
                {note}},
  };
  wo_table_add(table, &row);
}

static GtkWidget *make_table(WoRanks *ranks)
{
  const WoTableColumn columns[] = {
      {_("Rank"), WO_COLUMN_NUMBER},        {_("Step"), WO_COLUMN_NUMBER},
      {_("Peak Allocated"), WO_COLUMN_BAR}, {_("Peak Reserved"), WO_COLUMN_NUMBER},
      {_("File"), WO_COLUMN_TEXT},          {_("Note"), WO_COLUMN_TEXT},
  };
  WoTable *table = wo_table_new(_("Ranks by peak"), columns, G_N_ELEMENTS(columns));
  for (gsize i = 0; i < ranks->ranks.len; i++)
    add_rank(table, ranks, i);
  wo_table_commit(table);
  wo_table_select(table, ranks->chosen);
  g_signal_connect(table, "row-activated", G_CALLBACK(open_rank), ranks);
  gtk_widget_add_css_class(GTK_WIDGET(table), "frame");
  return GTK_WIDGET(table);
}

static GtkWidget *make_heading(WoRanks *ranks)
{
  GtkWidget *headline = wo_paragraph_new(ranks->headline, "title-4");
  g_object_set(headline, "hexpand", TRUE, "name", "ranks-headline", NULL);
  g_autofree char *name = wo_rank_label(&ranks->ranks.data[ranks->chosen]);
  g_autofree char *label = g_strdup_printf(_("Open %s"), name);
  GtkWidget *open =
      g_object_new(GTK_TYPE_BUTTON, "child", wo_line_new(label, NULL, PANGO_ELLIPSIZE_MIDDLE),
                   "name", "open-rank", "valign", GTK_ALIGN_CENTER, NULL);
  gtk_widget_set_css_classes(open, (const char *[]){"suggested-action", "text-button", NULL});
  g_signal_connect(open, "clicked", G_CALLBACK(open_chosen_rank), ranks);

  GtkWidget *heading = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 12);
  gtk_box_append(GTK_BOX(heading), headline);
  gtk_box_append(GTK_BOX(heading), open);
  return heading;
}

GtkWidget *wo_ranks_page_new(WoRanks *ranks)
{
  GtkWidget *column = gtk_box_new(GTK_ORIENTATION_VERTICAL, 12);
  gtk_widget_add_css_class(column, "document");
  gtk_box_append(GTK_BOX(column), make_heading(ranks));
  gtk_box_append(GTK_BOX(column), make_table(ranks));
  gtk_box_append(GTK_BOX(column),
                 wo_paragraph_new(_("Double-click a rank to open it."), "dim-label caption"));

  GtkWidget *page = g_object_new(ADW_TYPE_CLAMP, "child", column, "maximum-size", 1100,
                                 "tightening-threshold", 1000, NULL);
  g_object_set_data_full(G_OBJECT(page), "ranks", ranks, (GDestroyNotify)wo_ranks_unref);
  return page;
}
