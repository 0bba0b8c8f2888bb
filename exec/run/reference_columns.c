/* The ranks take turns to lead a column. The others draw their numbers alone; the leader then picks
 * one that counts in the result and puts it in the column's class. */
#include "exec/run/reference_columns.h"

#include <float.h>
#include <math.h>

enum {
    TRIES = 64,
    LEAST_CHOICE = 4, /* of so many results in a row, each class has one */
    SCALES = 4, /* powers of two by which columns differ; 8-bit floats have room for no more */
};

typedef struct {
    const RondoColumns *columns;
    const RondoFormat *format;
    guint64 key;
    int leader;
    int wanted_class;
} Column;

/* Whichever member suits the kind. */
typedef struct {
    guint64 whole;
    double real;
} Total;

/* The finaliser of SplitMix64. */
guint64 rondo_columns_mix(guint64 key, guint64 index)
{
    guint64 x = key + (index + 1) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    x = (x ^ x >> 30) * G_GUINT64_CONSTANT(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * G_GUINT64_CONSTANT(0x94d049bb133111eb);
    return x ^ x >> 31;
}

static double rounded(const RondoFormat *format, double value)
{
    return rondo_format_value(format, rondo_format_bits(format, value));
}

static RondoColumnsKind kind_of(const RondoReference *reference, const RondoFormat *format)
{
    RondoOp op = reference->call.op;
    if (!rondo_collective_reduces(reference->call.collective))
        return RONDO_COLUMNS_COPIED;
    if (op == RONDO_MIN || op == RONDO_MAX)
        return RONDO_COLUMNS_ORDERED;
    if (format->digits == 0)
        return op == RONDO_AVG ? RONDO_COLUMNS_COUNTED : RONDO_COLUMNS_WRAPPING;
    if (reference->data == RONDO_ROUNDED_DATA)
        return RONDO_COLUMNS_ROUNDED;
    return op == RONDO_PROD ? RONDO_COLUMNS_SCALED : RONDO_COLUMNS_COUNTED;
}

/* Shares out the units that any partial sum holds exactly. An integer's unit is `ranks`, so that
 * each survives the division. */
static void share_units(RondoColumns *columns)
{
    const RondoFormat *format = columns->format;
    guint64 units = format->digits > 0 ? G_GUINT64_CONSTANT(1) << format->digits
                                       : MAX(format->greatest / columns->ranks, 1);
    columns->lead_units = MAX(units / 2, MIN(units, LEAST_CHOICE));
    units -= columns->lead_units;
    columns->active = 1 + (int)MIN(units, (guint64)columns->ranks - 1);
    columns->rest_units = units / MAX(columns->active - 1, 1);
    if (columns->op == RONDO_AVG && columns->inverse > 0)
        columns->unit = ldexp(1, ilogb(columns->inverse));
}

RondoColumns rondo_columns_for(const RondoReference *reference)
{
    const RondoFormat *format = rondo_format_of(reference->call.type);
    RondoColumns columns = {
        .kind = kind_of(reference, format),
        .format = format,
        .op = reference->call.op,
        .ranks = reference->ranks,
        .seed = reference->seed,
        .key = rondo_columns_mix(0, reference->seed),
        .active = reference->ranks,
        .unit = 1,
        .inverse = format->digits > 0 ? rounded(format, 1.0 / reference->ranks) : 0,
    };
    if (columns.kind == RONDO_COLUMNS_COUNTED)
        share_units(&columns);
    else if (format->digits > 0 && columns.op == RONDO_PROD)
        columns.active = MIN(columns.ranks, format->bias - 3); /* so it stays in the normal range */
    return columns;
}

/* What an input is multiplied by. Neighbouring ranks differ, and none has 1 for RONDO_MULSUM. */
static double real_factor(const RondoColumns *columns, int rank)
{
    static const double exact[] = { 2, -1, 0.5, -2, -0.5 };
    static const double any[] = { 0.7, 1.3, 0.6, 1.7, 0.8 };
    if (columns->op != RONDO_MULSUM)
        return columns->op == RONDO_AVG ? columns->inverse : 1;
    guint64 turn = (columns->seed % G_N_ELEMENTS(exact) + rank) % G_N_ELEMENTS(exact);
    return columns->kind == RONDO_COLUMNS_ROUNDED ? rounded(columns->format, any[turn])
                                                  : exact[turn];
}

guint64 rondo_columns_factor(const RondoColumns *columns, int rank)
{
    if (columns->format->digits > 0)
        return rondo_format_bits(columns->format, real_factor(columns, rank));
    /* Being odd, it turns no input into 0. */
    return columns->op == RONDO_MULSUM ? 3 + 2 * ((columns->key % 61 + rank) % 61) : 1;
}

static double real_term(const RondoColumns *columns, int rank, guint64 input)
{
    double value = rondo_format_value(columns->format, input);
    return columns->op < RONDO_AVG ? value
                                   : rounded(columns->format, value * real_factor(columns, rank));
}

static Column column_at(const RondoColumns *columns, int index)
{
    return (Column){
        .columns = columns,
        .format = columns->format,
        .key = rondo_columns_mix(columns->key, index),
        .leader = (index + (int)(columns->key >> 40)) % columns->ranks,
        .wanted_class =
            (index + (int)(columns->seed % RONDO_COLUMN_CLASSES)) % RONDO_COLUMN_CLASSES,
    };
}

static gboolean is_active(const Column *column, int rank)
{
    int ranks = column->columns->ranks;
    return (rank - column->leader + ranks) % ranks < column->columns->active;
}

/* Each draw_*() makes an input from random bits. @luck + 1 gives another, mostly the next. */

static guint64 draw_wrapping(const Column *column, guint64 luck)
{
    guint64 mask = rondo_format_mask(column->format);
    /* Inputs in a row, times a multiple of 3, would stay in one class. */
    luck = rondo_columns_mix(0, luck);
    return column->columns->op == RONDO_PROD ? 3 + 2 * (luck % (mask / 2)) : 1 + luck % mask;
}

/* The leader draws from beyond a threshold, and the others from before it. */
static guint64 draw_ordered(const Column *column, int rank, guint64 luck)
{
    const RondoFormat *format = column->format;
    guint64 least_normal = format->digits > 0 ? G_GUINT64_CONSTANT(1) << (format->digits - 1) : 0;
    guint64 positives = format->greatest - least_normal + 1;
    guint64 last = format->digits > 0 ? 2 * positives - 1 : rondo_format_mask(format);
    guint64 threshold = 1 + column->key % (last - 4 * LEAST_CHOICE);
    guint64 place =
        rank == column->leader ? threshold + luck % (last - threshold + 1) : luck % threshold;
    if (column->columns->op == RONDO_MIN)
        place = last - place;
    if (format->digits == 0)
        return format->is_signed ? place ^ rondo_format_sign(format) : place;
    return place >= positives ? least_normal + (place - positives)
                              : (format->greatest - place) | rondo_format_sign(format);
}

static guint64 counted_integer(const Column *column, int rank, guint64 units)
{
    const RondoColumns *columns = column->columns;
    guint64 greatest = column->format->greatest, ranks = columns->ranks;
    guint64 size = MIN(units * ranks, greatest);
    /* A remainder shows which way the division rounds. */
    if (rank == column->leader && ranks <= greatest)
        size += (column->key >> 8) % (greatest % ranks + 1);
    gboolean negative = column->format->is_signed && column->key & 1;
    return (negative ? -size : size) & rondo_format_mask(column->format);
}

/* Returns: 0 if no input, times the rank's factor, rounds to that many units. */
static guint64 counted_real(const Column *column, int rank, guint64 units)
{
    const RondoColumns *columns = column->columns;
    double factor = real_factor(columns, rank);
    if (factor == 0)
        return 1 + units;
    double term = (double)units * columns->unit * (1 << (column->key >> 8) % SCALES);
    term = column->key & 1 ? -term : term;
    guint64 input = rondo_format_bits(column->format, term / factor);
    return columns->op != RONDO_AVG || real_term(columns, rank, input) == term ? input : 0;
}

static guint64 draw_counted(const Column *column, int rank, guint64 luck)
{
    if (!is_active(column, rank))
        return 0;
    const RondoColumns *columns = column->columns;
    guint64 most = rank == column->leader ? columns->lead_units : columns->rest_units;
    if (column->format->digits == 0)
        return counted_integer(column, rank, 1 + luck % most);
    guint64 input = 0;
    for (guint64 i = 0; input == 0 && i < MIN(most, TRIES); i++)
        input = counted_real(column, rank, 1 + (luck + i) % most);
    return input;
}

/* How many values lie from one power of two up to four times that. */
static guint64 two_binades(const RondoFormat *format)
{
    return G_GUINT64_CONSTANT(1) << format->digits;
}

/* Even -1 shows when it is lost or doubled, and it leaves the range alone. */
static guint64 draw_scaled(const Column *column, int rank, guint64 luck)
{
    static const double powers[] = { 2, 0.5, -2, -0.5 };
    const RondoFormat *format = column->format;
    if (rank != column->leader)
        return rondo_format_bits(format, is_active(column, rank) ? powers[luck % 4] : -1);
    return (rondo_format_bits(format, 1) + 1 + luck % two_binades(format)) |
           (column->key & 1 ? rondo_format_sign(format) : 0);
}

/* Positive, as cancellation would make a relative error meaningless. */
static guint64 draw_rounded(const Column *column, int rank, guint64 luck)
{
    const RondoFormat *format = column->format;
    if (!is_active(column, rank))
        return rondo_format_bits(format, 1);
    return rondo_format_bits(format, 0.5) + luck % two_binades(format);
}

static guint64 draw(const Column *column, int rank, int attempt)
{
    guint64 luck = rondo_columns_mix(column->key, rank) + attempt;
    switch (column->columns->kind) {
    case RONDO_COLUMNS_WRAPPING:
        return draw_wrapping(column, luck);
    case RONDO_COLUMNS_ORDERED:
        return draw_ordered(column, rank, luck);
    case RONDO_COLUMNS_COUNTED:
        return draw_counted(column, rank, luck);
    case RONDO_COLUMNS_SCALED:
        return draw_scaled(column, rank, luck);
    default:
        return draw_rounded(column, rank, luck);
    }
}

static Total total_with(const RondoColumns *columns, Total total, int rank, guint64 input)
{
    gboolean product = columns->op == RONDO_PROD;
    if (columns->format->digits == 0) {
        total.whole = product ? total.whole * input
                              : total.whole + input * rondo_columns_factor(columns, rank);
    } else {
        double term = real_term(columns, rank, input);
        total.real = product ? total.real * term : total.real + term;
    }
    return total;
}

static guint64 result_of(const RondoColumns *columns, Total total)
{
    const RondoFormat *format = columns->format;
    if (format->digits > 0)
        return rondo_format_bits(format, total.real);
    guint64 mask = rondo_format_mask(format), bits = total.whole & mask;
    if (columns->op != RONDO_AVG)
        return bits;
    return bits > format->greatest ? -((-bits & mask) / columns->ranks) & mask
                                   : bits / columns->ranks;
}

/* Returns: the leader's input. */
static guint64 steer(const Column *column, guint64 *result)
{
    const RondoColumns *columns = column->columns;
    gboolean leader_alone = columns->kind == RONDO_COLUMNS_ORDERED;
    Total others = { columns->op == RONDO_PROD, columns->op == RONDO_PROD };
    for (int rank = 0; rank < columns->ranks && !leader_alone; rank++) {
        if (rank != column->leader)
            others = total_with(columns, others, rank, draw(column, rank, 0));
    }
    guint64 input = 0;
    for (int attempt = 0; attempt < TRIES; attempt++) {
        input = draw(column, column->leader, attempt);
        *result = leader_alone
                      ? input
                      : result_of(columns, total_with(columns, others, column->leader, input));
        /* An output that nobody wrote is likely to be 0. */
        if (*result != 0 && *result % RONDO_COLUMN_CLASSES == (guint64)column->wanted_class)
            break;
    }
    return input;
}

/* Any bits but 0, NaNs included: a copy must keep them all. */
static guint64 copied_input(const Column *column, int rank)
{
    guint64 choices = rondo_format_mask(column->format) / RONDO_COLUMN_CLASSES;
    return 1 + rondo_columns_mix(column->key, rank) % choices * RONDO_COLUMN_CLASSES +
           (column->wanted_class + rank) % RONDO_COLUMN_CLASSES;
}

guint64 rondo_columns_input(const RondoColumns *columns, int column, int rank)
{
    Column at = column_at(columns, column);
    guint64 result;
    if (columns->kind == RONDO_COLUMNS_COPIED)
        return copied_input(&at, rank);
    if (columns->kind == RONDO_COLUMNS_ROUNDED || rank != at.leader)
        return draw(&at, rank, 0);
    return steer(&at, &result);
}

/* The bits of the values from @low to @high, which are not negative. */
static RondoOutcome between(const RondoFormat *format, long double low, long double high)
{
    RondoOutcome outcome = { rondo_format_bits(format, (double)low),
                             rondo_format_bits(format, (double)high), 0 };
    if (outcome.low < format->greatest && rondo_format_value(format, outcome.low) < low)
        outcome.low++;
    if (rondo_format_value(format, outcome.high) > high)
        outcome.high--;
    return outcome;
}

/* With the unit roundoff u, a sum of n positive terms in any order is within (n - 1) u of the true
 * one (Jeannerod and Rump, "Improved error bounds for inner products in floating-point arithmetic",
 * 2013), and no less than a term. Each multiplication is within a factor of 1 +- u. */
static RondoOutcome rounded_outcome(const Column *column)
{
    const RondoColumns *columns = column->columns;
    gboolean product = columns->op == RONDO_PROD;
    long double u = ldexp(1, -column->format->digits);
    long double exact = product, total = product, down = 1, up = 1, largest = 0;
    for (int rank = 0; rank < columns->ranks; rank++) {
        guint64 input = draw(column, rank, 0);
        long double value = rondo_format_value(column->format, input);
        long double term = real_term(columns, rank, input);
        if (product) {
            exact = total *= term;
        } else {
            exact += columns->op == RONDO_AVG ? value / columns->ranks
                                              : value * real_factor(columns, rank);
            total += term;
            largest = MAX(largest, term);
        }
        if (rank != column->leader && is_active(column, rank)) {
            down -= product ? down * u : u;
            up += product ? up * u : u;
        }
    }
    long double own_error = 2 * columns->ranks * LDBL_EPSILON;
    RondoOutcome outcome = between(column->format, MAX(total * (down - own_error), largest),
                                   total * up * (1 + own_error));
    outcome.exact = exact;
    return outcome;
}

RondoOutcome rondo_columns_outcome(const RondoColumns *columns, int column)
{
    Column at = column_at(columns, column);
    if (columns->kind == RONDO_COLUMNS_ROUNDED)
        return rounded_outcome(&at);
    guint64 result = 0;
    steer(&at, &result);
    double exact = columns->format->digits > 0 ? rondo_format_value(columns->format, result) : 0;
    return (RondoOutcome){ result, result, exact };
}
