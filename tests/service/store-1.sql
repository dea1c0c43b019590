PRAGMA application_id = 1801602131;
BEGIN TRANSACTION;
CREATE TABLE kbshell_blocks (base TEXT NOT NULL, hash TEXT NOT NULL, content BYTEA NOT NULL,
       PRIMARY KEY (base, hash));
CREATE TABLE kbshell_consultations (id TEXT PRIMARY KEY, time TEXT NOT NULL, base TEXT NOT NULL,
       state TEXT NOT NULL, decision TEXT);
INSERT INTO "kbshell_consultations" VALUES('93226c890de73f8b29f9a6c43b0859e9a265cdae748a0239a0e4a41e90aaab86','2027-01-02T13:15:04.685+00:00','loan','{"version": "d0cd2e27e364c8e6", "answers": {}, "lang": null}',NULL);
CREATE TABLE kbshell_decisions (id TEXT PRIMARY KEY, time TEXT NOT NULL, base TEXT NOT NULL,
       version TEXT NOT NULL, result TEXT NOT NULL, outcome TEXT);
INSERT INTO "kbshell_decisions" VALUES('0664160b7735b7bd937bfa8f5163b5c9','2027-01-02T13:15:04.683+00:00','loan','d0cd2e27e364c8e6','{"beliefs":{"loan":{"grant":1.0,"refuse":0.0}},"decisions":{"loan":"grant"},"goals":["loan"],"referred":[],"contradictions":[],"violations":[],"needed":[],"defaulted":[],"advice":[],"stopped":false,"answers":{"income":80000}}','{"loan": "refuse"}');
CREATE TABLE kbshell_settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "kbshell_settings" VALUES('format','1');
CREATE TABLE kbshell_versions (base TEXT NOT NULL, version TEXT NOT NULL, time TEXT NOT NULL,
       inputs TEXT NOT NULL, files BYTEA NOT NULL, PRIMARY KEY (base, version));
INSERT INTO "kbshell_versions" VALUES('loan','d0cd2e27e364c8e6','2027-01-02T13:15:04.677+00:00','["income"]',X'504B030414000000080000002100A9ED04203F00000046000000070000006C6F616E2E6B624BCF4FCC51C8C94FCCB352C8CF4B55C84F53482F4ACC2BD151284A4D2B2D4ED553C84C53C8CC4BCECF4D55B0533035000285928CD43CB016055B88623D2E00504B0102140314000000080000002100A9ED04203F000000460000000700000000000000000000008001000000006C6F616E2E6B62504B0506000000000100010035000000640000000000');
CREATE INDEX kbshell_consultations_time ON kbshell_consultations (time);
CREATE INDEX kbshell_consultations_open ON kbshell_consultations (decision) WHERE decision IS NULL;
COMMIT;
