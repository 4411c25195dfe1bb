-- A project as fspcs 0.1.0 wrote it.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE actions (
    id INTEGER PRIMARY KEY, author TEXT NOT NULL, scene INTEGER, title TEXT NOT NULL,
    state TEXT NOT NULL, revision INTEGER NOT NULL);
INSERT INTO "actions" VALUES(1,'me',NULL,'Add class chair','done',1);
INSERT INTO "actions" VALUES(2,'me',NULL,'Add class table','done',2);
INSERT INTO "actions" VALUES(3,'me',1,'Paint background, chair, table','done',3);
INSERT INTO "actions" VALUES(4,'me',1,'Accept scene','done',4);
INSERT INTO "actions" VALUES(5,'me',1,'Erase','undone',6);
CREATE TABLE first_proposals (
    scene INTEGER NOT NULL, class INTEGER NOT NULL, mask BLOB NOT NULL, UNIQUE (scene, class));
CREATE TABLE journal (
    revision INTEGER PRIMARY KEY, action INTEGER NOT NULL, tab TEXT NOT NULL,
    time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP);
INSERT INTO "journal" VALUES(1,1,'tab','2027-01-02 18:17:48');
INSERT INTO "journal" VALUES(2,2,'tab','2027-01-02 18:17:48');
INSERT INTO "journal" VALUES(3,3,'tab','2027-01-02 18:17:48');
INSERT INTO "journal" VALUES(4,4,'tab','2027-01-02 18:17:48');
INSERT INTO "journal" VALUES(5,5,'tab','2027-01-02 18:17:48');
INSERT INTO "journal" VALUES(6,5,'tab','2027-01-02 18:17:48');
CREATE TABLE proposals (scene INTEGER PRIMARY KEY, summary TEXT NOT NULL, labels BLOB NOT NULL);
CREATE TABLE record_changes (
    revision INTEGER NOT NULL, kind TEXT NOT NULL, key INTEGER NOT NULL, before TEXT, after TEXT,
    UNIQUE (revision, kind, key));
INSERT INTO "record_changes" VALUES(1,'class',1,NULL,'{"name":"chair","color":"#e69f00","threshold":0.5,"locked":false,"saved":[],"merged":[]}');
INSERT INTO "record_changes" VALUES(2,'class',2,NULL,'{"name":"table","color":"#56b4e9","threshold":0.5,"locked":false,"saved":[],"merged":[]}');
INSERT INTO "record_changes" VALUES(4,'review',1,NULL,'{"done":[1,2],"removed":false}');
CREATE TABLE row_changes (
    revision INTEGER NOT NULL, scene INTEGER NOT NULL, layers TEXT NOT NULL,
    rows BLOB NOT NULL, before BLOB NOT NULL, after BLOB NOT NULL, UNIQUE (revision, scene));
INSERT INTO "row_changes" VALUES(3,1,'["label", "source", "not 1", "not 2"]',X'78016360606060C4820100540006',X'78016360200D000000300001',X'7801636460044226206400B3403C10440054360002280010');
INSERT INTO "row_changes" VALUES(4,1,'["label", "source"]',X'7801636360600000001C0007',X'780163606060000000040001',X'7801636460620000000C0004');
INSERT INTO "row_changes" VALUES(5,1,'["label", "source"]',X'780163606060000000040001',X'7801636460640000000A0003',X'780163606060000000040001');
INSERT INTO "row_changes" VALUES(6,1,'["label", "source"]',X'780163606060000000040001',X'780163606060000000040001',X'7801636460640000000A0003');
CREATE TABLE scenes (
    id INTEGER PRIMARY KEY, hash TEXT NOT NULL UNIQUE, rows INTEGER NOT NULL, name TEXT NOT NULL,
    path BLOB NOT NULL, stamp TEXT NOT NULL, facts TEXT NOT NULL, superseded INTEGER NOT NULL);
INSERT INTO "scenes" VALUES(1,'92ec3800ab402c8452463904a5d2e4cd',40,'scene.ply',X'7363656E652E706C79','1259:1798913867983529877','{"low":[-0.47494403263926505,-0.48877857741713526,-0.3992176062166691],"high":[0.5133776960670949,0.4498911738097671,0.4349053260684014],"spacing":0.4365515402128727,"ceiling":null,"label_fields":[],"working_hash":"ead5e637d0a23ba3e57cb0694087834e","frame":"m (assumed), z up (assumed)","remarks":[],"units":null,"up":null}',0);
CREATE TABLE tallies (scene INTEGER PRIMARY KEY, tally TEXT NOT NULL);
INSERT INTO "tallies" VALUES(1,'{"revision":6,"labelled":{"1":4,"2":2},"rejected":{"1":1,"2":1}}');
CREATE INDEX actions_by_state ON actions (author, state, revision);
CREATE INDEX row_changes_by_scene ON row_changes (scene, revision);
COMMIT;
