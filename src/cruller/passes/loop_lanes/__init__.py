"""Puts the iterations of a work-item's own loop in lanes, also where it adds up floats, whose order must stay.

    for (j = 0; j < n; j++)              for (j = 0; n - j >= 8; j += 8) {
        if (near(j))               =>        terms[0:8] = force(j:j+8);  taken[0:8] = near(j:j+8);
            sum += force(j);                 for (l = 0; l < 8; l++) sum = taken[l] ? sum + terms[l] : sum;
                                         }
                                         the loop as it was, for the rest

`parts` splits a loop into what is *carried* from iteration to iteration, and the rest. `outline` makes a function of
the rest, which the vectoriser takes as it does a region. `rewrite` builds the new loop.
"""
