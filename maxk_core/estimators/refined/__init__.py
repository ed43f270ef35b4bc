"""The `refined` estimator: the note's circuits, conditioned on what decides the output.

Given the maximum v, the *rival* u is the other token that attention scores highest, and the
*crowd* is the remaining tokens. A *stratum* is the set of inputs with one v, one u and one position
m of the maximum. Where tokens may repeat, it also fixes how many times v and u stand. Every stratum
is estimated with a few quadrature points, and those that could be most wrong again with many.

The estimate is built up in `tables`, `last_tokens`, `ranks`, `shares`, `positions`, `crowd`,
`strata`, `points` and `passes`, in that order. `masks` and `vetoes` deal with entries such as -1e9.
"Eq." in these modules refers to the equations of docs/derivations/refined.md, where eq. 2′ is the
form that eq. 2 takes with repeats.
"""
