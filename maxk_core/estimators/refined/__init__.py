"""The `refined` estimator: the note's circuits, conditioned on what decides the output.

Given the maximum v, the *rival* u is the other token that attention scores highest, and the
*crowd* is the remaining k-2 tokens. A *cell* fixes v, u and the maximum's position m. Every cell
is estimated with a few quadrature points, and those that could be most wrong again with many.
"Eq." in these modules refers to the equations of docs/refined.md.
"""
