- id: kbshell-check
  name: kbshell check
  description: Find mistakes, typos, dead rules, contradictions and gaps.
  entry: kbshell check --whole
  language: python
  files: \.kb$
  require_serial: true
- id: kbshell-fmt
  name: kbshell fmt
  description: Rewrite bases in the standard style.
  entry: kbshell fmt
  language: python
  files: \.kb$
- id: kbshell-test
  name: kbshell test
  description: Run the tests that bases hold.
  entry: kbshell test --whole --if-any
  language: python
  files: \.kb$
  require_serial: true
