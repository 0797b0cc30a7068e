-- Written by maasflow at commit c1d8f9b. Never edit it.
-- Every field of a history is set, and an erasure is pending.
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
INSERT INTO "machines" VALUES(1798226532273281183,'kvm01','kvm01',1798226532273281183,'{"outcome":"failed","status":"New","system_id":"abc123","recoveries":["recreate"],"reason":"it failed","advice":"Look.","overridden_tests":["memtester"],"cause":{"key":"mirror","title":"Mirror or proxy","check":"Check the mirror."},"failures":[{"at":1001.5,"status":"Failed commissioning","cause":{"key":"mirror","title":"Mirror or proxy","check":"Check the mirror."},"message":"apt failed","script":"20-lldp","excerpt":"E: n\u00f6 \ud800","events":["Failed"],"attempt":0}],"timeline":[{"start":1000.0,"status":null,"recipe":null},{"start":1002.0,"status":"Failed commissioning","recipe":"recreate"}]}');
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
INSERT INTO "runs" VALUES(1798226532273281183,'deploy --reimage --erase','Deployed',1,4242,'ops.example.com',1000.0,1005.0,NULL);
CREATE TABLE unfinished (  -- never pruned
    hostname TEXT PRIMARY KEY,
    origin INTEGER NOT NULL,
    command TEXT,  -- NULL once the run is over, and only the keepsake is left
    history TEXT NOT NULL
);
INSERT INTO "unfinished" VALUES('kvm01',1798226532273281183,'deploy --reimage --erase','{"stretch":"deployed","system_id":"abc123","hostnames":["kvm01","otter"],"attempts":[{"recipe":"recreate","stretch":"ready"},{"recipe":"redeploy","stretch":"deployed"}],"todo":["delete","create"],"expected":[null,"Failed commissioning"],"done":["tag","add tag gpu","deploy","deploy jammy"],"pending":{"action":"release","summary":"release and erase its disks","step":"release","system_id":"abc123","status":"Deployed","newest_event":41,"error":"502","tries":2,"stumbles":1,"answered":true,"refused":true},"complaint":"no power","keepsake":{"system_id":"abc123","hostname":"kvm01","zone":"east","pool":"gold","domain":"maas","description":"top of rack","tags":["gpu","ssd"]},"created":true,"deleted":true,"cleared":true,"erasing_since":41,"image":{"distro_series":"jammy","hwe_kernel":"hwe-22.04"},"overridden_tests":["memtester"],"failures":[{"at":1001.5,"status":"Failed commissioning","cause":{"key":"mirror","title":"Mirror or proxy","check":"Check the mirror."},"message":"apt failed","script":"20-lldp","excerpt":"E: n\u00f6 \ud800","events":["Failed"],"attempt":0}],"timeline":[{"start":1000.0,"status":null,"recipe":null},{"start":1002.0,"status":"Failed commissioning","recipe":"recreate"}]}');
CREATE TABLE writes (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    name TEXT NOT NULL,
    at REAL NOT NULL,
    intent TEXT NOT NULL,
    outcome TEXT,  -- NULL if the run never learnt it
    PRIMARY KEY (run, number)
);
COMMIT;
