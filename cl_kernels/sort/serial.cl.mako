## The CPU forms' merge, without a branch on the data.

## Merges the elements `a` to `a_end` and `b` to `b_end` of `values`. The caller's body moves the
## element `taken` to `place`, which counts from `first`.
##
## Each step waits for the one before it, so two chains run at once, from the front and the back.
## Neither can exhaust a run within as many steps as the shorter run has elements.
<%def name="merge(values, whole, first)">
    ${whole} front = ${first}, back = front + (a_end - a) + (b_end - b);
    for (${whole} steps; (steps = min(a_end - a, b_end - b)) > 0;)
        for (; steps > 0; steps--) {
            {
                const ${whole} takes_b = precedes(${values}[b], ${values}[a], descending);
                const ${whole} taken = a ^ ((a ^ b) & -takes_b), place = front++;
                ${caller.body()}
                a += 1 - takes_b;
                b += takes_b;
            }
            {
                const ${whole} takes_a =
                    precedes(${values}[b_end - 1], ${values}[a_end - 1], descending);
                const ${whole} taken = (b_end ^ ((a_end ^ b_end) & -takes_a)) - 1, place = --back;
                ${caller.body()}
                a_end -= takes_a;
                b_end -= 1 - takes_a;
            }
        }
    for (${whole} taken = a < a_end ? a : b, place = front; place < back; taken++, place++) {
        ${caller.body()}
    }
</%def>
