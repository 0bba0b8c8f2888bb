/* Saved output of `nvidia-smi topo -m`: a matrix of distances, from which the tree is rebuilt. */
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "topo_models/node.h"

#define MOST (RONDO_MAX_NODE_GPUS + RONDO_MAX_NODE_NICS)
#define SEPARATORS " \t,;|\""

/* Above NVLINK, the count of links is added. */
typedef enum { SELF, PIX, PXB, PHB, SYS, NVLINK } Distance;

typedef struct {
    const char *file;
    int size, gpus;
    char name[MOST][32];
    char affinity[MOST][64];
    int line[MOST];
    int distance[MOST][MOST];
} Matrix;

static gboolean is_gpu_name(const char *word)
{
    return g_ascii_strncasecmp(word, "GPU", 3) == 0 && g_ascii_isdigit(word[3]);
}

/* Returns: (transfer full): the words of the line at @text, which moves on to the next. */
static GStrv next_words(const char **text)
{
    gsize length = strcspn(*text, "\n");
    g_autofree char *line = g_strndup(*text, MIN(length, 1 << 14));
    *text += length + ((*text)[length] == '\n');
    return rondo_text_words(line, SEPARATORS);
}

/* The header is underlined. Pasting keeps the code for that, and drops or respells its ESC. */
static const char *skip_underline(const char *word)
{
    const char *code = g_strstr_len(word, (gssize)strlen("\\033[4m"), "[4m");
    if (code == NULL || memchr(word, '\n', (gsize)(code - word)) != NULL)
        return word;
    code += strlen("[4m");
    return code + strspn(code, SEPARATORS);
}

/* Returns: the first GPU0 that starts a line, and that line's number in @line; or NULL. */
static const char *find_header(const char *text, int *line)
{
    for (*line = 1; *text != '\0'; ++*line) {
        const char *word = skip_underline(text + strspn(text, SEPARATORS));
        if (g_ascii_strncasecmp(word, "GPU0", 4) == 0 && strchr(SEPARATORS "\n", word[4]) != NULL)
            return word;
        text += strcspn(text, "\n");
        text += *text == '\n';
    }
    return NULL;
}

gboolean rondo_node_sniff_smi(const char *text)
{
    int line = 0;
    return find_header(text, &line) != NULL;
}

static gboolean read_header(Matrix *matrix, GStrv words, int line, GError **error)
{
    if (words[0] == NULL || (words[1] != NULL && g_ascii_strcasecmp(words[1], "X") == 0))
        return rondo_refuse(error, NULL, "%s:%d: the matrix lacks its header row", matrix->file,
                            line);
    for (; *words != NULL && g_ascii_strcasecmp(*words, "CPU") != 0; words++) {
        gboolean gpu = is_gpu_name(*words);
        if (gpu && matrix->gpus < matrix->size)
            return rondo_refuse(error, NULL, "%s:%d: %.20s comes after a NIC", matrix->file, line,
                                *words);
        if (gpu ? matrix->gpus == RONDO_MAX_NODE_GPUS
                : matrix->size - matrix->gpus == RONDO_MAX_NODE_NICS)
            return rondo_refuse(error, NULL,
                                "%s:%d: the node is over the limit of %d GPUs or %d NICs",
                                matrix->file, line, RONDO_MAX_NODE_GPUS, RONDO_MAX_NODE_NICS);
        matrix->gpus += gpu;
        g_autofree char *name = g_str_to_ascii(*words, "C");
        g_strlcpy(matrix->name[matrix->size++], name, sizeof matrix->name[0]);
    }
    return TRUE;
}

static int parse_distance(const char *word)
{
    static const char *const names[] = {
        "X", "PIX", "PXB", "PHB", "NODE", "C2C", "SYS", "SOC", NULL
    };
    static const Distance meanings[] = { SELF, PIX, PXB, PHB, PHB, PHB, SYS, SYS };
    gint64 links = 0;
    if (g_ascii_strncasecmp(word, "NV", 2) == 0 && rondo_parse_int(word + 2, 1, 128, &links, NULL))
        return NVLINK + (int)links;
    int index = rondo_name_find(names, word);
    return index < 0 ? -1 : (int)meanings[index];
}

static gboolean read_row(Matrix *matrix, int row, GStrv words, GError **error)
{
    g_autofree char *where = g_strdup_printf("%s:%d", matrix->file, matrix->line[row]);
    if (words[0] == NULL || g_ascii_strcasecmp(words[0], matrix->name[row]) != 0)
        return rondo_refuse(error, where, "expected the row of %s; is the file truncated?",
                            matrix->name[row]);
    for (int column = 0; column < matrix->size; column++) {
        const char *word = words[column + 1];
        if (word == NULL)
            return rondo_refuse(error, where,
                                "the row ends before column %s; is the file truncated?",
                                matrix->name[column]);
        int distance = matrix->distance[row][column] = parse_distance(word);
        if (distance < 0 || (distance == SELF) != (row == column) ||
            (distance > NVLINK && MAX(row, column) >= matrix->gpus))
            return rondo_refuse(error, where, "\"%.20s\" cannot be the link from %s to %s", word,
                                matrix->name[row], matrix->name[column]);
        if (column < row && distance != matrix->distance[column][row])
            return rondo_refuse(error, where, "%s from %s to %s contradicts line %d", word,
                                matrix->name[row], matrix->name[column], matrix->line[column]);
    }
    if (words[matrix->size + 1] != NULL)
        g_strlcpy(matrix->affinity[row], words[matrix->size + 1], sizeof matrix->affinity[0]);
    return TRUE;
}

/* Such as "NIC0: mlx5_0". */
static void read_legend(Matrix *matrix, const char *text)
{
    while (*text != '\0') {
        g_auto(GStrv) words = next_words(&text);
        if (words[0] == NULL || words[1] == NULL || !g_str_has_suffix(words[0], ":"))
            continue;
        words[0][strlen(words[0]) - 1] = '\0';
        for (int i = matrix->gpus; i < matrix->size; i++) {
            if (g_ascii_strcasecmp(words[0], matrix->name[i]) == 0) {
                g_autofree char *name = g_str_to_ascii(words[1], "C");
                g_strlcpy(matrix->name[i], name, sizeof matrix->name[0]);
            }
        }
    }
}

static gboolean read_matrix(Matrix *matrix, const char *text, GError **error)
{
    int line = 0;
    text = find_header(text, &line);
    if (text == NULL)
        return rondo_refuse(error, NULL, "%s:1: no row starts with GPU0", matrix->file);
    g_auto(GStrv) header = next_words(&text);
    if (!read_header(matrix, header, line, error))
        return FALSE;
    for (int row = 0; row < matrix->size;) {
        gboolean ended = *text == '\0';
        g_auto(GStrv) words = next_words(&text);
        matrix->line[row] = ++line;
        if ((words[0] != NULL || ended) && !read_row(matrix, row++, words, error))
            return FALSE;
    }
    read_legend(matrix, text);
    return TRUE;
}

/* Sets are named by their first member. */
static void join(int *set, int size, int a, int b)
{
    int kept = MIN(set[a], set[b]);
    int gone = MAX(set[a], set[b]);
    for (int i = 0; i < size; i++)
        if (set[i] == gone)
            set[i] = kept;
}

static void group_within(const Matrix *matrix, Distance limit, int *set)
{
    for (int i = 0; i < matrix->size; i++)
        set[i] = i;
    for (int a = 0; a < matrix->size; a++)
        for (int b = 0; b < a; b++)
            if (matrix->distance[a][b] <= (int)limit)
                join(set, matrix->size, a, b);
}

static gboolean are_apart(const Matrix *matrix, const int *cpu, int a, int b)
{
    for (int i = 0; i < matrix->size; i++)
        for (int j = 0; j < matrix->size && cpu[i] == cpu[a]; j++)
            if (cpu[j] == cpu[b] && matrix->distance[i][j] == SYS)
                return TRUE;
    return FALSE;
}

/* NVLink hides how two GPUs are joined on PCIe; equal CPU affinity then tells. */
static void group_by_cpu(const Matrix *matrix, int *cpu)
{
    group_within(matrix, PHB, cpu);
    for (int a = 0; a < matrix->gpus; a++)
        for (int b = 0; b < a; b++)
            if (cpu[a] != cpu[b] && strcmp(matrix->affinity[a], matrix->affinity[b]) == 0 &&
                !are_apart(matrix, cpu, a, b))
                join(cpu, matrix->size, a, b);
}

static int members(const int *set, int size, int of)
{
    int count = 0;
    for (int i = 0; i < size; i++)
        count += set[i] == set[of];
    return count;
}

static RondoNode *build_tree(const Matrix *matrix)
{
    int cpu[MOST] = { 0 }, outer[MOST] = { 0 }, inner[MOST] = { 0 };
    int cpu_device[MOST] = { 0 }, outer_device[MOST] = { 0 }, inner_device[MOST] = { 0 };
    group_by_cpu(matrix, cpu);
    group_within(matrix, PXB, outer);
    group_within(matrix, PIX, inner);

    RondoNode *node = rondo_node_new();
    for (int i = 0; i < matrix->size; i++) {
        int in_outer = members(outer, matrix->size, i);
        if (cpu[i] == i)
            cpu_device[i] = rondo_node_add(node, RONDO_DEVICE_CPU, -1);
        int parent = cpu_device[cpu[i]];
        if (outer[i] == i)
            outer_device[i] =
                in_outer > 1 ? rondo_node_add(node, RONDO_DEVICE_SWITCH, parent) : parent;
        parent = outer_device[outer[i]];
        if (inner[i] == i)
            inner_device[i] = members(inner, matrix->size, i) < in_outer
                                  ? rondo_node_add(node, RONDO_DEVICE_SWITCH, parent)
                                  : parent;
        parent = inner_device[inner[i]];
        if (i < matrix->gpus) {
            rondo_node_add(node, RONDO_DEVICE_GPU, parent);
            for (int peer = 0; peer < matrix->gpus; peer++)
                node->nvlinks[i][peer] = (guint8)MAX(0, matrix->distance[i][peer] - NVLINK);
            continue;
        }
        int port = rondo_node_add_port(node, rondo_node_add(node, RONDO_DEVICE_NIC, parent),
                                       i - matrix->gpus);
        g_strlcpy(rondo_node_at(node, port)->name, matrix->name[i], sizeof matrix->name[0]);
        rondo_node_at(node, port)->nic_kind =
            (RondoNicKind)MAX(0, rondo_nic_kind_of_name(matrix->name[i]));
    }
    node->nvlinks_known = node->nvlinks_per_pair = TRUE;
    return node;
}

RondoNode *rondo_node_read_smi(const char *file, const char *text, GError **error)
{
    g_autofree Matrix *matrix = g_new0(Matrix, 1);
    matrix->file = file;
    return read_matrix(matrix, text, error) ? build_tree(matrix) : NULL;
}
