"""Knowledge in other forms: DMN, NEST, SQL, Prolog, JSON, workbooks, scorecards and reports."""
