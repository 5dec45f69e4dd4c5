## Union-find over the runs of a packed image. A run's parent is an earlier run, so each component's
## root is its first. `ends` has the running count of the runs that start in each word.
##
##   stage:  "plant" makes each run a root
##           "unite" joins the runs that touch. `links` has rank + 1 numbers for each direction: the
##               step on each axis, and 1 or -1 if the link that much shorter in the row exists too
##           "count" puts the number of each word's roots in `roots`
##           "number" gives the roots their `labels`, from the running sum of those counts. A run's
##               label is at its number plus one, after the background's 0
##           "spread" gives every other run the label of its root
##   rank:   for "unite", the number of axes
##   reads_atomically: for a simulator, which takes the reading of a stale parent for a fault
##   group_size, span: launch an item for every `span` words
<%namespace name="packed" file="words.cl.mako"/>
<%
    written, read = {
        "plant": ("parents", "ends"),
        "unite": ("parents", "ends bits starts links"),
        "count": ("roots", "ends parents"),
        "number": ("labels", "ends parents roots"),
        "spread": ("labels parents", "ends"),
    }[stage]
    leading = range(rank - 1)
%>
% if reads_atomically:
#define PARENT(run) atomic_or(parents + (run), 0)
#define ADOPT(run, parent) atomic_xchg(parents + (run), parent)
% else:
#define PARENT(run) parents[run]
#define ADOPT(run, parent) parents[run] = parent
% endif

## Shortens the path as it goes. Other items change it meanwhile, but whatever was once a run's
## parent stays in its tree. Only a root's must be up to date, and `unite` swaps that atomically.
## Mesa miscompiles these loops if they have a second exit.
INLINE int root_of(global int *parents, int run)
{
    int parent = PARENT(run), above = PARENT(parent);
    while (above != parent) {
        ADOPT(run, above);
        run = parent, parent = above, above = PARENT(above);
    }
    return parent;
}

INLINE void unite(global int *parents, int a, int b)
{
    a = root_of(parents, a), b = root_of(parents, b);
    while (a != b) {
        const int early = min(a, b), late = max(a, b);
        const int found = atomic_cmpxchg(parents + late, late, early);
        a = found == late ? early : root_of(parents, found), b = early;
    }
}

## The 32 bits of a row from `column` on. Those outside it are 0.
INLINE uint window(global const int *row, index_t row_words, index_t column)
{
    const index_t word = column >> 5;
    const int skipped = column & 31;
    const uint low = word >= 0 && word < row_words ? row[word] : 0;
    if (!skipped) return low;
    const uint high = word >= -1 && word + 1 < row_words ? row[word + 1] : 0;
    return low >> skipped | high << (32 - skipped);
}

INLINE int run_at(global const int *ends, global const int *starts, index_t word, int bit)
{
    return ends[word] - 1 - popcount((uint)starts[word] >> bit >> 1);
}

KERNEL(${group_size}) ${stage}_runs(
    ${packed.parameters(written, read)}, int link_count
    ${"".join(f", index_t extent{axis}" for axis in leading)})
{
    ${memory.pointers(**dict.fromkeys(f"{written} {read}".split(), "int"))}
<%packed:each span="${span}">
% if stage == "unite":
        const uint own = bits[word];
        index_t rest = row;
    % for axis in reversed(leading):
        const index_t at${axis} = ${f"rest % extent{axis}" if axis else "rest"};
        rest /= extent${axis};
    % endfor
        for (int number = 0; own && number < link_count; number++) {
            global const int *link = links + number * ${rank + 1};
            index_t other = 0;
    % for axis in leading:
            if ((uindex_t)(at${axis} + link[${axis}]) >= (uindex_t)extent${axis}) continue;
            other = other * extent${axis} + at${axis} + link[${axis}];
    % endfor
            other *= row_words;
            const index_t there = column + link[${rank - 1}];
            ## Two runs are joined where they begin to touch, unless a shorter link joins them.
            uint touching = own & window(bits + other, row_words, there)
                & (starts[word] | window(starts + other, row_words, there));
            const int spare = link[${rank}];
            if (spare && touching)
                touching &= ~window(bits + other, row_words, there - spare)
                    & ~window(bits + row * row_words, row_words, column + spare);
            for (; touching; touching &= touching - 1) {
                const int bit = 31 - clz(touching & -touching);
                unite(parents, run_at(ends, starts, word, bit),
                    run_at(ends, starts, other + (there + bit >> 5), there + bit & 31));
            }
        }
% else:
        int count = ${"word ? roots[word - 1] : 0" if stage == "number" else 0};
        for (int run = word ? ends[word - 1] : 0, after = ends[word]; run < after; run++) {
    % if stage == "plant":
            parents[run] = run;
    % elif stage == "spread":
            const int root = root_of(parents, run);
            if (root != run) labels[run + 1] = labels[root + 1];
    % else:
            count += parents[run] == run;
            ${"labels[run + 1] = count;" if stage == "number" else ""}
    % endif
        }
        ${"roots[word] = count;" if stage == "count" else ""}
        ${"if (!word) labels[0] = 0;" if stage == "number" else ""}
% endif
</%packed:each>
}
