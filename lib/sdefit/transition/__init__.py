"""The default transition density, from the pairs (X_s, X_{s+t}) alone (chapter 9).

`estimator` reads the pairs. `table` counts them on a grid that follows the ridge of the density;
later steps read only those counts. `coordinates` finds three changes of variable that make the end
nearly normal. `mixture` fits a series for what is left in each, and mixes the three estimates.
"""
