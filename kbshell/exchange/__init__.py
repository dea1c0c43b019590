"""Knowledge in other forms: NEST, SQL, Prolog, JSON, tables, pictures and the HTML report."""
