head_pred(ancestor, 2).
body_pred(parent, 2).
body_pred(father, 2).
body_pred(mother, 2).
enable_recursion.
