-- Written by maasflow at commit c1d8f9b. Never edit it.
-- release, killed: MAAS has taken the release, and the reply was not read.
-- sent: [0, "POST", "machines/kk73tm/", "release", {}]
PRAGMA application_id = 1296452695;
PRAGMA user_version = 1;
PRAGMA journal_mode = WAL;
BEGIN TRANSACTION;
CREATE TABLE machines (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    name TEXT NOT NULL,
    hostname TEXT,  -- NULL for an ignored one
    origin INTEGER NOT NULL,  -- the first of the runs that carried this machine on
    result TEXT NOT NULL,
    PRIMARY KEY (run, name)
);
INSERT INTO "machines" VALUES(1798226531576904833,'kvm01','kvm01',1798226531576904833,'{"outcome":"interrupted","status":"Deployed","system_id":"kk73tm","recoveries":[],"reason":"the run was interrupted","advice":"The same command carries on.","overridden_tests":[],"cause":null,"failures":[],"timeline":[{"start":1800000000,"status":"Deployed","recipe":null}]}');
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,  -- grows with each run, and names its lock file
    command TEXT NOT NULL,
    goal TEXT NOT NULL,
    writes INTEGER NOT NULL,
    pid INTEGER NOT NULL,
    host TEXT NOT NULL,
    started REAL NOT NULL,
    updated REAL NOT NULL,
    result TEXT  -- without its machines; NULL until the run ends
);
INSERT INTO "runs" VALUES(1798226531576904833,'release','Ready',1,4242,'ops.example.com',1800000000.0,1800000000.0,NULL);
CREATE TABLE unfinished (  -- never pruned
    hostname TEXT PRIMARY KEY,
    origin INTEGER NOT NULL,
    command TEXT,  -- NULL once the run is over, and only the keepsake is left
    history TEXT NOT NULL
);
INSERT INTO "unfinished" VALUES('kvm01',1798226531576904833,'release','{"stretch":"ready","system_id":"kk73tm","hostnames":["kvm01"],"attempts":[],"todo":[],"expected":[],"done":[],"pending":{"action":"release","summary":"release","step":null,"system_id":"kk73tm","status":"Deployed","newest_event":0,"error":null,"tries":1,"stumbles":0,"answered":false,"refused":false},"complaint":null,"keepsake":null,"created":false,"deleted":false,"cleared":false,"erasing_since":null,"image":{"distro_series":"noble","hwe_kernel":"ga-24.04"},"overridden_tests":[],"failures":[],"timeline":[{"start":1800000000,"status":"Deployed","recipe":null}]}');
CREATE TABLE writes (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    name TEXT NOT NULL,
    at REAL NOT NULL,
    intent TEXT NOT NULL,
    outcome TEXT,  -- NULL if the run never learnt it
    PRIMARY KEY (run, number)
);
INSERT INTO "writes" VALUES(1798226531576904833,1,'kvm01',1800000000.0,'release',NULL);
COMMIT;
