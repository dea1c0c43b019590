"""Inductive logic programming: Horn clauses from examples and a background theory.

Reading: task, background, tables and bias make a Task, and sample encodes its examples.
The language: inference says what each argument holds, and modes how each predicate may be used.
The search: a frame is a table of bindings with every literal's truth in it, pool refines bodies within
frames, covering joins them into clauses, selection picks the shortest description, and search repeats
that ever more widely. Beside it, recursion looks for programs that call themselves, and weights for beliefs.
"""
