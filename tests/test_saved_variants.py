"""Files as people really save them, for the readers that have no test of their own for that."""

from pathlib import Path

import kbshell


def test_a_catalogue_with_another_line_end_and_a_suffix_in_capitals(cli):
    text = kbshell.translate(kbshell.load("loan"), "es")
    text = text.replace('"Monthly income?"\nmsgstr ""', '"Monthly income?"\nmsgstr "¿Ingresos?"')
    Path("LOAN.PO").write_bytes(text.replace("\n", "\r").encode())
    assert "¿Ingresos?" in kbshell.load("loan").consult(lang="LOAN.PO").question("income").text


def test_a_relations_columns_in_capitals(cli):
    Path("paid.csv").write_text("CLIENT,AMOUNT\nann,5\n")
    Path("b.kb").write_text('relation paid from "paid.csv".\npayer(C) :- paid(client: C).')
    assert cli("query", "b.kb", "payer(C)").out.startswith("C = ann")


def test_an_empty_file_of_answers_is_called_empty(cli):
    Path("a.json").touch()
    assert "a.json is empty" in cli("run", "loan", "--answers", "a.json").err
