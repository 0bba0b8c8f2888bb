/* What a command is about: its collective or schedule, and the cluster that runs it. */
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/options.h"

gboolean rondo_options_add_schedule(RondoOptions *options, const char *path, GError **error)
{
    RondoMsccl *user = rondo_msccl_load(path, error);
    if (user == NULL)
        return FALSE;
    /* Rows must tell it from the others, and from Rondo's own algorithms. */
    gboolean taken = *user->name == '\0' || rondo_name_find(rondo_algo_names, user->name) >= 0;
    for (guint i = 0; i < options->question.schedules->len; i++)
        taken |= strcmp(((const RondoMsccl *)options->question.schedules->pdata[i])->name,
                        user->name) == 0;
    if (taken) {
        g_free(user->name);
        user->name = rondo_text_printable(path);
    }
    g_ptr_array_add(options->question.schedules, user);
    return TRUE;
}

gboolean rondo_options_take_nothing(const RondoOptions *options, GError **error)
{
    return options->words == NULL ||
           rondo_refuse(error, NULL, "unexpected \"%.60s\"; a machine goes after --topo",
                        options->words[0]);
}

gboolean rondo_options_take_subject(RondoOptions *options, gboolean or_file, GError **error)
{
    const GPtrArray *schedules = options->question.schedules;
    const char *word = options->words != NULL ? options->words[0] : NULL;
    if (word != NULL && options->words[1] != NULL)
        return rondo_refuse(error, NULL,
                            "unexpected \"%.60s\" after %.60s; lists take commas, not blanks",
                            options->words[1], word);
    int collective = word != NULL ? rondo_collective_parse(word, NULL) : -1;
    if (word != NULL && collective < 0 && or_file &&
        (strpbrk(word, "./") != NULL || g_file_test(word, G_FILE_TEST_EXISTS))) {
        if (!rondo_options_add_schedule(options, word, error))
            return FALSE;
        word = NULL;
    }
    if (schedules->len > 0 && (word == NULL || g_ascii_strcasecmp(word, "custom") == 0))
        collective = (int)((const RondoMsccl *)schedules->pdata[0])->schedule->collective;
    if (collective < 0 && word == NULL)
        return rondo_refuse(error, NULL, "name a collective, such as allreduce%s",
                            or_file ? ", or a schedule's file" : "");
    if (collective < 0)
        return rondo_collective_parse(word, error) >= 0;
    if (collective == RONDO_CUSTOM && options->question.algo_count > 0)
        return rondo_refuse(error, NULL,
                            "name the collective that --algo is to run beside the custom schedule");
    options->question.call.collective = (RondoCollective)collective;
    return TRUE;
}

gboolean rondo_options_open_cluster(RondoOptions *options, GError **error)
{
    RondoSettings *settings = options->settings;
    const GPtrArray *schedules = options->question.schedules;
    options->cluster = rondo_cluster_new(settings, options->notes, error);
    if (options->cluster == NULL || schedules->len == 0)
        return options->cluster != NULL;
    int ranks = ((const RondoMsccl *)schedules->pdata[0])->schedule->ranks;
    if (ranks == rondo_cluster_ranks(options->cluster) ||
        rondo_settings_get(settings, "fabric.nodes") != NULL ||
        rondo_settings_get(settings, "job.ranks") != NULL)
        return TRUE;

    const RondoSetting *preset =
        rondo_settings_get(options->cluster->machine->settings, "node.preset");
    if (preset != NULL) /* keep the default machine, which a rank count alone would change */
        rondo_settings_settle(settings, "node.preset", preset->value, NULL, NULL);
    rondo_settings_put(settings, "job.ranks", rondo_format_real(ranks).text, "the schedule",
                       RONDO_FROM_SET, NULL);
    rondo_assume(options->notes, "job.ranks = %d (the schedule's)", ranks);
    rondo_cluster_free(options->cluster);
    options->cluster = rondo_cluster_new(settings, options->notes, error);
    return options->cluster != NULL;
}
