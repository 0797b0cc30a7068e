-- Written by maasflow at commit c1d8f9b. Never edit it.
-- deploy, killed after recreate has restored the tag, while MAAS commissions the machine.
-- sent: [0, "DELETE", "machines/kk73tm/", null, {}]
-- sent: [0, "POST", "machines/", null, {"power_type": "ipmi", "hostname": "kvm01", "architecture": "amd64/generic", "zone": "east", "pool": "gold", "domain": "maas", "power_parameters_power_address": "2001:db8::1", "power_parameters_power_user": "bmc", "power_parameters_power_pass": "***", "mac_addresses": "52:54:00:00:00:01"}]
-- sent: [0, "POST", "tags/gpu/", "update_nodes", {"add": "67c3pa"}]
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
INSERT INTO "machines" VALUES(1798226532368289841,'kvm01','kvm01',1798226532368289841,'{"outcome":"interrupted","status":"Commissioning","system_id":"67c3pa","recoveries":["recreate"],"reason":"the run was interrupted","advice":"The same command carries on.","overridden_tests":[],"cause":null,"failures":[{"at":1800000000,"status":"Failed commissioning","cause":{"key":"commissioning-script","title":"Commissioning script failed","check":"Read the script''s output. If it is one of your own, run it by hand in rescue mode."},"message":"","script":"20-maas-01-install-lldpd","excerpt":"","events":[],"attempt":0}],"timeline":[{"start":1800000000,"status":"Failed commissioning","recipe":null},{"start":1800000000,"status":"Failed commissioning","recipe":"recreate"},{"start":1800000000,"status":null,"recipe":null},{"start":1800000000,"status":"Commissioning","recipe":null}]}');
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
INSERT INTO "runs" VALUES(1798226532368289841,'deploy','Deployed',1,4242,'ops.example.com',1800000000.0,1800000000.0,NULL);
CREATE TABLE unfinished (  -- never pruned
    hostname TEXT PRIMARY KEY,
    origin INTEGER NOT NULL,
    command TEXT,  -- NULL once the run is over, and only the keepsake is left
    history TEXT NOT NULL
);
INSERT INTO "unfinished" VALUES('kvm01',1798226532368289841,'deploy','{"stretch":"ready","system_id":"67c3pa","hostnames":["kvm01"],"attempts":[{"recipe":"recreate","stretch":"ready"}],"todo":[],"expected":["Ready"],"done":["delete","delete","create","create with 52:54:00:00:00:01 and commission","tag","add tag gpu"],"pending":null,"complaint":null,"keepsake":null,"created":true,"deleted":true,"cleared":false,"erasing_since":null,"image":{"distro_series":null,"hwe_kernel":null},"overridden_tests":[],"failures":[{"at":1800000000,"status":"Failed commissioning","cause":{"key":"commissioning-script","title":"Commissioning script failed","check":"Read the script''s output. If it is one of your own, run it by hand in rescue mode."},"message":"","script":"20-maas-01-install-lldpd","excerpt":"","events":[],"attempt":0}],"timeline":[{"start":1800000000,"status":"Failed commissioning","recipe":null},{"start":1800000000,"status":"Failed commissioning","recipe":"recreate"},{"start":1800000000,"status":null,"recipe":null},{"start":1800000000,"status":"Commissioning","recipe":null}]}');
CREATE TABLE writes (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    name TEXT NOT NULL,
    at REAL NOT NULL,
    intent TEXT NOT NULL,
    outcome TEXT,  -- NULL if the run never learnt it
    PRIMARY KEY (run, number)
);
INSERT INTO "writes" VALUES(1798226532368289841,1,'kvm01',1800000000.0,'delete','done');
INSERT INTO "writes" VALUES(1798226532368289841,2,'kvm01',1800000000.0,'create with 52:54:00:00:00:01 and commission','done');
INSERT INTO "writes" VALUES(1798226532368289841,3,'kvm01',1800000000.0,'add tag gpu','done');
COMMIT;
