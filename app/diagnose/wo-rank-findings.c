#include "diagnose/wo-rank-findings.h"

#include "base/wo-sort.h"

/* The second step is the first that has the optimizer's state beside the activations. */
#define STEPS_TO_REACH_PEAK 2
#define MIN_INPUT_RATIO 1.25
/* Parameters account for a difference from one part in so many of it. */
#define PARAMETER_DIVISOR 10

const char *wo_rank_finding_name(WoRankFindingKind kind)
{
  static const char *const names[WO_N_RANK_FINDINGS] = {
      [WO_RANK_FINDING_STRAY_MEMORY] = "stray_memory",
      [WO_RANK_FINDING_SHARED_GPU] = "shared_gpu",
      [WO_RANK_FINDING_LONE_LEAK] = "rank_leak",
      [WO_RANK_FINDING_LARGER_INPUT] = "rank_input",
      [WO_RANK_FINDING_UNEVEN] = "uneven_ranks",
  };
  return names[kind];
}

const char *wo_rank_fix_name(WoRankFixId id)
{
  static const char *const names[WO_N_RANK_FIXES] = {
      [WO_RANK_FIX_LOAD_TO_CPU] = "load_to_cpu",
      [WO_RANK_FIX_SET_DEVICE] = "set_device",
      [WO_RANK_FIX_RELEASE_HOLDER] = "release_holder",
      [WO_RANK_FIX_CAP_INPUT_LENGTH] = "cap_input_length",
      [WO_RANK_FIX_BALANCE_RANKS] = "balance_ranks",
  };
  return names[id];
}

typedef struct {
  const WoRank *ranks;
  gsize count;
} Job;

static const WoRankSummary *summary_of(const Job *job, guint32 index)
{
  return job->ranks[index].summary;
}

/* Peers */

static gboolean may_be_peers(const WoRank *one, const WoRank *other)
{
  if (one->rank < 0 || other->rank < 0 || one->rank == other->rank)
    return FALSE;
  if (one->step >= 0 && other->step >= 0 && one->step != other->step)
    return FALSE;
  return wo_rank_summaries_are_concurrent(one->summary, other->summary);
}

static double measure_distance(const WoRankSummary *a, const WoRankSummary *b)
{
  return ABS((double)a->start_us - (double)b->start_us) +
         ABS((double)a->end_us - (double)b->end_us);
}

/* A folder may hold several runs, or several dumps of each rank. This lists one file for each other
 * rank: the nearest in time. */
static void list_peers(const Job *job, guint32 index, WoIndexVector *peers)
{
  const WoRankSummary *own = summary_of(job, index);
  g_auto(WoAddressTable) places = {0};
  for (guint32 i = 0; i < job->count; i++) {
    if (!may_be_peers(&job->ranks[index], &job->ranks[i]))
      continue;
    guint32 place = wo_address_table_get(&places, (guint64)job->ranks[i].rank);
    if (place >= peers->len) {
      wo_address_table_put(&places, (guint64)job->ranks[i].rank, (guint32)peers->len);
      wo_vector_push(peers, i);
    } else if (measure_distance(own, summary_of(job, i)) <
               measure_distance(own, summary_of(job, peers->data[place]))) {
      peers->data[place] = i;
    }
  }
}

/* A GPU that others have taken */

/* A snapshot does not name its host, but the ranks of one are numbered like their GPUs. */
static gboolean share_host(const WoRank *one, const WoRank *other)
{
  if (one->summary->host != 0 && other->summary->host != 0)
    return one->summary->host == other->summary->host;
  return one->rank - one->summary->device == other->rank - other->summary->device;
}

/* The cache keeps what a rank has freed. After an OOM, what counts is what was there then. */
static gint64 measure_taken(const WoRankGpu *gpu, gboolean has_run_out)
{
  return has_run_out ? gpu->figures.final_reserved : gpu->figures.peak_reserved;
}

static void sum_intruders(const Job *job, WoRankFinding *finding)
{
  const WoRankGpu *largest = NULL;
  for (gsize i = 0; i < finding->others.len; i++) {
    guint32 other = finding->others.data[i];
    const WoRankGpu *gpu = wo_rank_summary_get_gpu(summary_of(job, other), finding->device);
    finding->bytes += measure_taken(gpu, finding->shortfall >= 0);
    if (largest != NULL && gpu->figures.peak_reserved <= largest->figures.peak_reserved)
      continue;
    largest = gpu;
    finding->others.data[i] = finding->others.data[0];
    finding->others.data[0] = other;
    finding->site = gpu->site;
    finding->fix = gpu->is_loaded ? WO_RANK_FIX_LOAD_TO_CPU : WO_RANK_FIX_SET_DEVICE;
  }
}

static WoRankFinding find_stray_memory_on(const Job *job, guint32 owner, const WoRankGpu *gpu,
                                          const WoIndexVector *peers)
{
  WoRankFinding finding = {WO_RANK_FINDING_STRAY_MEMORY, .rank = owner, .device = gpu->index,
                           .shortfall = gpu->shortfall};
  for (gsize i = 0; i < peers->len; i++) {
    const WoRank *peer = &job->ranks[peers->data[i]];
    const WoRankGpu *same = wo_rank_summary_get_gpu(peer->summary, gpu->index);
    if (same == NULL || same->is_own || !share_host(&job->ranks[owner], peer))
      continue;
    wo_vector_push(&finding.others, peers->data[i]);
    finding.shortfall = MAX(finding.shortfall, same->shortfall);
  }
  sum_intruders(job, &finding);
  /* They had given it all back before the OOM. */
  if (finding.bytes == 0) {
    finding.shortfall = -1;
    sum_intruders(job, &finding);
  }
  return finding;
}

static gboolean is_worse(const WoRankFinding *one, const WoRankFinding *than)
{
  if ((one->shortfall >= 0) != (than->shortfall >= 0))
    return one->shortfall >= 0;
  return one->bytes > than->bytes;
}

/* Keeps the worse of the two in `worst`. `seen` has each rank's GPU once, however many dumps. */
static void keep_worse(const Job *job, WoRankFinding *worst, WoRankFinding found,
                       WoAddressTable *seen)
{
  if (found.others.len == 0)
    return;
  guint64 place = (guint64)job->ranks[found.rank].rank * (WO_MAX_DEVICE_INDEX + 1);
  wo_address_table_put(seen, place + (guint64)found.device, 0);
  if (worst->others.len > 0 && !is_worse(&found, worst)) {
    wo_vector_clear(&found.others);
    return;
  }
  wo_vector_clear(&worst->others);
  *worst = found;
}

static gboolean has_spare_gpu(const Job *job)
{
  for (guint32 i = 0; i < job->count; i++) {
    for (gsize j = 0; j < summary_of(job, i)->gpus.len; j++) {
      if (!summary_of(job, i)->gpus.data[j].is_own)
        return TRUE;
    }
  }
  return FALSE;
}

static gboolean find_stray_memory(const Job *job, WoRankFinding *worst)
{
  if (!has_spare_gpu(job))
    return FALSE;
  g_auto(WoAddressTable) seen = {0};
  for (guint32 owner = 0; owner < job->count; owner++) {
    g_auto(WoIndexVector) peers = {0};
    list_peers(job, owner, &peers);
    for (gsize i = 0; i < summary_of(job, owner)->gpus.len; i++) {
      const WoRankGpu *gpu = &summary_of(job, owner)->gpus.data[i];
      if (gpu->is_own)
        keep_worse(job, worst, find_stray_memory_on(job, owner, gpu, &peers), &seen);
    }
  }
  worst->n_more_gpus = seen.count - (seen.count > 0);
  return seen.count > 0;
}

/* Under CUDA_VISIBLE_DEVICES every rank calls its own GPU number 0. So each must also have seen the
 * others' memory outside its allocator, which only recordings state. */
static gboolean find_shared_gpu(const Job *job, guint32 index, const WoIndexVector *peers,
                                WoRankFinding *finding)
{
  const WoRankSummary *own = summary_of(job, index);
  const WoRankGpu *gpu = wo_rank_summary_get_gpu(own, own->device);
  if (gpu == NULL || gpu->shortfall < 0 || own->host == 0 || 3 * gpu->outside <= gpu->total_memory)
    return FALSE;
  *finding = (WoRankFinding){WO_RANK_FINDING_SHARED_GPU, .rank = index, .device = gpu->index,
                             .shortfall = gpu->shortfall};
  for (gsize i = 0; i < peers->len; i++) {
    const WoRankSummary *peer = summary_of(job, peers->data[i]);
    const WoRankGpu *same = wo_rank_summary_get_gpu(peer, gpu->index);
    if (same != NULL && same->is_own && peer->host == own->host &&
        2 * same->outside >= gpu->figures.final_reserved)
      wo_vector_push(&finding->others, peers->data[i]);
  }
  sum_intruders(job, finding);
  if (finding->others.len > 0 && 2 * finding->bytes >= gpu->outside) {
    finding->bytes = MIN(finding->bytes, gpu->outside);
    return TRUE;
  }
  wo_vector_clear(&finding->others);
  return FALSE;
}

/* One rank against the others */

static WoRankFinding begin_finding(const Job *job, guint32 index, WoRankFindingKind kind,
                                   WoRankFixId fix)
{
  const WoRankSummary *own = summary_of(job, index);
  return (WoRankFinding){kind, fix, index, own->device_kind, own->device, .shortfall = -1};
}

static gboolean leaks_alike(const WoRankSummary *one, const WoRankSummary *other)
{
  if (other->leak.name == NULL)
    return FALSE;
  return g_str_equal(one->leak.name, other->leak.name) ||
         2 * other->leak_per_step >= one->leak_per_step;
}

static gboolean find_lone_leak(const Job *job, guint32 index, const WoIndexVector *peers,
                               WoRankFinding *finding)
{
  const WoRankSummary *own = summary_of(job, index);
  if (own->leak.name == NULL)
    return FALSE;
  *finding = begin_finding(job, index, WO_RANK_FINDING_LONE_LEAK, WO_RANK_FIX_RELEASE_HOLDER);
  gsize n_without = 0;
  for (gsize i = 0; i < peers->len; i++) {
    const WoRankSummary *peer = summary_of(job, peers->data[i]);
    /* A leak that only an OOM gave away is not listed for the ranks that were ended before one. */
    gboolean has_as_much =
        2 * wo_rank_parts_find(&peer->parts[WO_PART_LINE], own->leak.name) >= own->leak.bytes &&
        (double)peer->total * WO_OUTLIER_RATIO > (double)own->total && own->has_died_there;
    if (leaks_alike(own, peer))
      wo_vector_push(&finding->others, peers->data[i]);
    else
      n_without += peer->could_show_leak && !has_as_much;
  }
  finding->bytes = own->leak.bytes;
  finding->bytes_per_step = own->leak_per_step;
  finding->site = own->leak.site;
  finding->holder = own->leak_holder.name;
  finding->holder_path = own->leak_holder.path;
  if (n_without > finding->others.len && 2 * n_without > peers->len)
    return TRUE;
  wo_vector_clear(&finding->others);
  return FALSE;
}

/* A launcher ends the other ranks when one fails, perhaps before they have reached their peak. */
static gboolean has_got_as_far(const WoRank *peer, const WoRankSummary *own)
{
  gsize n_steps = peer->summary->n_whole_steps;
  return (!own->has_died_there && !peer->is_running) || n_steps >= STEPS_TO_REACH_PEAK ||
         (own->step > 0 && n_steps >= (gsize)own->step);
}

static void list_comparable(const Job *job, guint32 index, const WoIndexVector *peers,
                            WoIndexVector *comparable)
{
  gsize n_dead = 0;
  for (gsize i = 0; i < peers->len; i++) {
    const WoRankSummary *peer = summary_of(job, peers->data[i]);
    n_dead += peer->has_died_there;
    if (!peer->has_died_there && peer->total > 0 &&
        has_got_as_far(&job->ranks[peers->data[i]], summary_of(job, index)))
      wo_vector_push(comparable, peers->data[i]);
  }
  if (2 * n_dead > peers->len)
    comparable->len = 0;
}

/* Sorts the items, of which there must be some. */
static WoSortItem find_median(WoSortItem *items, gsize count)
{
  wo_sort_items(items, count);
  return items[(count - 1) / 2];
}

static const WoRankSummary *find_usual_peer(const Job *job, const WoIndexVector *peers)
{
  g_autofree WoSortItem *totals = g_new(WoSortItem, peers->len);
  for (gsize i = 0; i < peers->len; i++)
    totals[i] = (WoSortItem){(guint64)summary_of(job, peers->data[i])->total, peers->data[i]};
  return summary_of(job, find_median(totals, peers->len).index);
}

/* It shows no difference if no peer has parts of that kind. */
static WoRankExcess compare_part(const Job *job, const WoIndexVector *peers, WoRankPartKind kind,
                                 const WoRankPart *part)
{
  g_autofree WoSortItem *sizes = g_new(WoSortItem, peers->len);
  gsize count = 0;
  gsize n_listing = 0;
  for (gsize i = 0; i < peers->len; i++) {
    const WoRankParts *parts = &summary_of(job, peers->data[i])->parts[kind];
    if (parts->is_known)
      sizes[count++] = (WoSortItem){(guint64)wo_rank_parts_find(parts, part->name)};
    n_listing += wo_rank_parts_get(parts, part->name) != NULL;
  }
  gint64 usual = count > 0 ? (gint64)find_median(sizes, count).key : part->bytes;
  return (WoRankExcess){part, usual, .is_rare = 2 * n_listing <= count};
}

static WoRankExcess find_excess(const Job *job, const WoRankFinding *finding,
                                const WoIndexVector *peers, WoRankPartKind kind)
{
  const WoRankParts *parts = &summary_of(job, finding->rank)->parts[kind];
  WoRankExcess largest = {0};
  gint64 most = (finding->bytes - 1) / 2;
  for (gsize i = 0; i < parts->largest.len; i++) {
    WoRankExcess excess = compare_part(job, peers, kind, &parts->largest.data[i]);
    gint64 bytes = excess.part->bytes - excess.usual;
    if (kind == WO_PART_ROLE && wo_role_of_name(excess.part->name) == WO_ROLE_PARAMETER &&
        bytes > finding->bytes / PARAMETER_DIVISOR)
      return excess;
    if (bytes > most) {
      largest = excess;
      most = bytes;
    }
  }
  return largest;
}

/* Without shapes, a larger input shows as one step whose activations stand out. */
static gboolean has_larger_input(const WoRankSummary *own, const WoRankSummary *usual,
                                 WoRankFinding *finding)
{
  const WoRankPart *role = finding->excesses[WO_PART_ROLE].part;
  WoRole largest = role != NULL ? wo_role_of_name(role->name) : WO_ROLE_UNKNOWN;
  if (own->input != NULL && usual->input != NULL) {
    finding->usual_input = usual->input;
    finding->ratio = own->n_input_elements / MAX(usual->n_input_elements, 1);
    /* A pipeline's first stage gets tokens, and the others get their embeddings. */
    return finding->ratio >= MIN_INPUT_RATIO &&
           own->n_input_dimensions == usual->n_input_dimensions && largest >= WO_ROLE_INPUT &&
           finding->excesses[WO_PART_HOLDER].part == NULL;
  }
  return largest == WO_ROLE_ACTIVATION && own->step > 0 && own->usual_step_peak > 0 &&
         (double)own->usual_step_peak < WO_OUTLIER_RATIO * (double)usual->usual_step_peak;
}

/* NCCL's watchdog lets go of a collective's tensors when it next looks. So DDP's first buckets may
 * or may not outlive their successors' making, which doubles them for a while on any rank. */
static gboolean differs_by_chance(const Job *job, guint32 index, const WoIndexVector *peers)
{
  const WoRankSummary *own = summary_of(job, index);
  const WoRankPart *buffers =
      wo_rank_parts_get(&own->parts[WO_PART_ROLE], wo_role_name(WO_ROLE_COMMUNICATION));
  if (buffers == NULL || peers->len == 0)
    return FALSE;
  gint64 usual = compare_part(job, peers, WO_PART_ROLE, buffers).usual;
  gint64 lingering = MIN(buffers->bytes - usual, usual);
  return lingering > 0 && (double)(own->total - lingering) <
                              WO_OUTLIER_RATIO * (double)find_usual_peer(job, peers)->total;
}

static gboolean find_difference(const Job *job, guint32 index, const WoIndexVector *all_peers,
                                WoRankFinding *finding)
{
  const WoRankSummary *own = summary_of(job, index);
  g_auto(WoIndexVector) peers = {0};
  list_comparable(job, index, all_peers, &peers);
  const WoRankSummary *usual = peers.len > 0 ? find_usual_peer(job, &peers) : NULL;
  if (usual == NULL || (double)own->total < WO_OUTLIER_RATIO * (double)usual->total ||
      differs_by_chance(job, index, &peers))
    return FALSE;

  *finding = begin_finding(job, index, WO_RANK_FINDING_UNEVEN, WO_RANK_FIX_BALANCE_RANKS);
  finding->bytes = own->total - usual->total;
  for (WoRankPartKind kind = 0; kind < WO_N_PART_KINDS; kind++)
    finding->excesses[kind] = find_excess(job, finding, &peers, kind);
  const WoRankPart *line = finding->excesses[WO_PART_LINE].part;
  const WoRankPart *holder = finding->excesses[WO_PART_HOLDER].part;
  finding->site = line != NULL ? line->site : NULL;
  if (has_larger_input(own, usual, finding)) {
    finding->kind = WO_RANK_FINDING_LARGER_INPUT;
    finding->fix = WO_RANK_FIX_CAP_INPUT_LENGTH;
  } else if (holder != NULL) {
    finding->holder = holder->name;
    finding->holder_path = holder->path;
    finding->fix = WO_RANK_FIX_RELEASE_HOLDER;
  }
  return TRUE;
}

/* What every rank puts on one GPU counts as a difference of the rank that owns it. */
static gboolean is_own_share(const WoRankFinding *difference, const WoRankFinding *taken)
{
  return difference->site != NULL && taken->site != NULL && difference->rank == taken->rank &&
         difference->site->line == taken->site->line &&
         g_strcmp0(difference->site->file, taken->site->file) == 0;
}

/* A small leak does not account for a large difference. */
static void compare_chosen(const Job *job, const WoRankChoice *choice, const WoIndexVector *peers,
                           const WoRankFinding *taken, WoRankFindingVector *findings)
{
  WoRankFinding leak = {0};
  WoRankFinding difference = {0};
  gboolean leaks = find_lone_leak(job, choice->index, peers, &leak);
  if (choice->notable != WO_NOTABLE_NONE &&
      find_difference(job, choice->index, peers, &difference) &&
      !is_own_share(&difference, taken) && (!leaks || 2 * leak.bytes < difference.bytes))
    wo_vector_push(findings, difference);
  if (leaks)
    wo_vector_push(findings, leak);
}

static void choose_leaking_rank(const Job *job, WoRankChoice *choice)
{
  guint32 fastest = 0;
  for (guint32 i = 1; i < job->count; i++) {
    if (summary_of(job, i)->leak_per_step > summary_of(job, fastest)->leak_per_step)
      fastest = i;
  }
  if (summary_of(job, fastest)->leak.name != NULL)
    *choice = (WoRankChoice){fastest, WO_NOTABLE_LEAK};
}

static void reconsider_outlier(const Job *job, WoRankChoice *choice)
{
  g_auto(WoIndexVector) peers = {0};
  list_peers(job, choice->index, &peers);
  if (differs_by_chance(job, choice->index, &peers))
    *choice = (WoRankChoice){0};
}

static gboolean explains_oom(const WoRankFinding *finding)
{
  return wo_rank_finding_is_taken_gpu(finding) && finding->shortfall >= 0 &&
         finding->bytes >= finding->shortfall;
}

void wo_rank_findings_find(WoRankFindingVector *findings, const WoRank *ranks, gsize count,
                           WoRankChoice *choice)
{
  const Job job = {ranks, count};
  if (choice->notable == WO_NOTABLE_OUTLIER)
    reconsider_outlier(&job, choice);
  if (choice->notable == WO_NOTABLE_NONE)
    choose_leaking_rank(&job, choice);
  g_auto(WoIndexVector) peers = {0};
  list_peers(&job, choice->index, &peers);

  WoRankFinding taken = {0};
  gboolean is_taken =
      find_stray_memory(&job, &taken) || find_shared_gpu(&job, choice->index, &peers, &taken);
  gboolean comes_first = is_taken && explains_oom(&taken);
  if (comes_first)
    wo_vector_push(findings, taken);
  compare_chosen(&job, choice, &peers, &taken, findings);
  if (is_taken && !comes_first)
    wo_vector_push(findings, taken);
  if (taken.others.len > 0 && choice->notable == WO_NOTABLE_NONE)
    *choice = (WoRankChoice){taken.others.data[0], WO_NOTABLE_STRAY_MEMORY};
}

gboolean wo_rank_finding_lists(const WoRankFinding *self, gsize index)
{
  for (gsize i = 0; i < self->others.len; i++) {
    if (self->others.data[i] == index)
      return TRUE;
  }
  return FALSE;
}

void wo_rank_findings_clear(WoRankFindingVector *findings)
{
  for (gsize i = 0; i < findings->len; i++)
    wo_vector_clear(&findings->data[i].others);
  wo_vector_clear(findings);
}

/* The order of fixes */

static gboolean is_about_mistake(const WoFix *fix)
{
  return fix != NULL && fix->finding != NULL && wo_finding_is_mistake(fix->finding);
}

/* The rank's own file has the particulars, and can predict the effect. */
static gboolean says_it_better(const WoFix *own, const WoRankFinding *finding)
{
  if (own == NULL || wo_rank_finding_is_taken_gpu(finding))
    return FALSE;
  if (own->id == WO_FIX_CAP_INPUT_LENGTH || finding->fix == WO_RANK_FIX_CAP_INPUT_LENGTH)
    return own->id == WO_FIX_CAP_INPUT_LENGTH && finding->fix != WO_RANK_FIX_RELEASE_HOLDER;
  return is_about_mistake(own) &&
         (finding->kind == WO_RANK_FINDING_LONE_LEAK || 2 * own->finding->bytes >= finding->bytes);
}

static gboolean comes_before(const WoRankFinding *finding, const WoFixes *own)
{
  if (own == NULL || own->all.len == 0)
    return TRUE;
  const WoFix *first = own->all.data;
  gboolean has_died = own->findings->oom != NULL;
  gboolean is_same_mistake = first->id == WO_FIX_LOAD_TO_CPU && finding->shortfall < 0 &&
                             finding->fix == WO_RANK_FIX_LOAD_TO_CPU;
  if (is_about_mistake(first) && first->finding->bytes > finding->bytes && !is_same_mistake)
    return FALSE;
  if (!has_died)
    return TRUE;
  if (wo_rank_finding_is_taken_gpu(finding))
    return explains_oom(finding);
  /* Moving work between ranks is harder than any change that is known to fit. */
  return finding->fix != WO_RANK_FIX_BALANCE_RANKS || first->fit != WO_FIT_YES ||
         finding->excesses[WO_PART_LINE].is_rare;
}

static gboolean is_repeated(const WoFix *own, const WoRankFindingVector *findings)
{
  for (gsize i = 0; i < findings->len; i++) {
    const WoRankFinding *finding = &findings->data[i];
    if (!wo_rank_finding_is_taken_gpu(finding))
      continue;
    if ((own->id == WO_FIX_FREE_DEVICE && 2 * finding->bytes >= own->saving) ||
        (own->id == WO_FIX_LOAD_TO_CPU && finding->fix == WO_RANK_FIX_LOAD_TO_CPU))
      return TRUE;
  }
  return FALSE;
}

GArray *wo_rank_fixes_merge(const WoRankFindingVector *findings, const WoFixes *own)
{
  GArray *fixes = g_array_new(FALSE, FALSE, sizeof(WoRankFix));
  for (gsize i = 0; own != NULL && i < own->all.len; i++) {
    if (!is_repeated(&own->all.data[i], findings))
      g_array_append_vals(fixes, &(WoRankFix){.own = &own->all.data[i]}, 1);
  }
  const WoFix *first = fixes->len > 0 ? g_array_index(fixes, WoRankFix, 0).own : NULL;
  guint place = 0;
  gboolean is_past_first = first == NULL;
  for (gsize i = 0; i < findings->len; i++) {
    const WoRankFinding *finding = &findings->data[i];
    gboolean is_covered = says_it_better(first, finding);
    if (!is_past_first && (is_covered || !comes_before(finding, own))) {
      is_past_first = TRUE;
      place++;
    }
    if (!is_covered)
      g_array_insert_vals(fixes, place++, &(WoRankFix){finding}, 1);
  }
  return fixes;
}
