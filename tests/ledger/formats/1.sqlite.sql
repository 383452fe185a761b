BEGIN TRANSACTION;
CREATE TABLE runbook_actions (
	id INTEGER NOT NULL, 
	job_id INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	kind TEXT NOT NULL, 
	who TEXT NOT NULL, 
	why TEXT NOT NULL, 
	applied BOOLEAN NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "runbook_actions" VALUES(1,1,1.77258970560427403452e+09,'write-off','on-call','no data for that day',1,'{"token": "3", "label": "2026-03-01", "output": null, "signatures": null, "only": null, "delivered": null, "location": null, "seen": null}');
CREATE TABLE runbook_claims (
	address TEXT NOT NULL, 
	job TEXT NOT NULL, 
	PRIMARY KEY (address)
);
CREATE TABLE runbook_cursors (
	subject TEXT NOT NULL, 
	route TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	memory TEXT NOT NULL, 
	held_until DOUBLE NOT NULL, 
	watched_at DOUBLE, 
	failures INTEGER NOT NULL, 
	failing_since DOUBLE, 
	blocked BOOLEAN NOT NULL, 
	problem TEXT, 
	PRIMARY KEY (subject, route)
);
CREATE TABLE runbook_events (
	id INTEGER NOT NULL, 
	job_id INTEGER NOT NULL, 
	run_id TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	kind TEXT NOT NULL, 
	label TEXT NOT NULL, 
	item TEXT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "runbook_events" VALUES(1,1,'20260301-7ea9ddcc2972',1772416800.0,'attempt','2026-03-01','2','{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO "runbook_events" VALUES(2,1,'20260301-7ea9ddcc2972',1772416800.0,'attempt','2026-03-01','3','{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
INSERT INTO "runbook_events" VALUES(3,1,'20260301-7ea9ddcc2972',1.77241683642386102679e+09,'attempt','2026-03-01','2','{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO "runbook_events" VALUES(4,1,'20260301-7ea9ddcc2972',1.77241690723422503465e+09,'attempt','2026-03-01','2','{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO "runbook_events" VALUES(5,1,'20260302-8539bbab6cdc',1772503200.0,'attempt','2026-03-01','2','{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO "runbook_events" VALUES(6,1,'20260302-8539bbab6cdc',1772503200.0,'attempt','2026-03-01','3','{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
INSERT INTO "runbook_events" VALUES(7,1,'20260302-8539bbab6cdc',1772503200.0,'attempt','2026-03-02','2','{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO "runbook_events" VALUES(8,1,'20260302-8539bbab6cdc',1772503200.0,'attempt','2026-03-02','3','{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
INSERT INTO "runbook_events" VALUES(9,1,'20260302-8539bbab6cdc',1772503232.38403,'attempt','2026-03-01','2','{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO "runbook_events" VALUES(10,1,'20260302-8539bbab6cdc',1772503232.38403,'attempt','2026-03-02','2','{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO "runbook_events" VALUES(11,1,'20260302-8539bbab6cdc',1772503299.98316,'attempt','2026-03-01','2','{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO "runbook_events" VALUES(12,1,'20260302-8539bbab6cdc',1772503299.98316,'attempt','2026-03-02','2','{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO "runbook_events" VALUES(13,1,'20260303-2af0fe25798c',1772589600.0,'attempt','2026-03-01','2','{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO "runbook_events" VALUES(14,1,'20260303-2af0fe25798c',1772589600.0,'attempt','2026-03-02','2','{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO "runbook_events" VALUES(15,1,'20260303-2af0fe25798c',1772589600.0,'attempt','2026-03-01','3','{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
INSERT INTO "runbook_events" VALUES(16,1,'20260303-2af0fe25798c',1772589600.0,'attempt','2026-03-02','3','{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
INSERT INTO "runbook_events" VALUES(17,1,'20260303-2af0fe25798c',1772589600.0,'attempt','2026-03-03','2','{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO "runbook_events" VALUES(18,1,'20260303-2af0fe25798c',1772589600.0,'attempt','2026-03-03','3','{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
INSERT INTO "runbook_events" VALUES(19,1,'20260303-2af0fe25798c',1.77258963719150495529e+09,'attempt','2026-03-01','2','{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO "runbook_events" VALUES(20,1,'20260303-2af0fe25798c',1.77258963719150495529e+09,'attempt','2026-03-02','2','{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO "runbook_events" VALUES(21,1,'20260303-2af0fe25798c',1.77258963719150495529e+09,'attempt','2026-03-03','2','{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO "runbook_events" VALUES(22,1,'20260303-2af0fe25798c',1.77258970560427403452e+09,'attempt','2026-03-01','2','{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO "runbook_events" VALUES(23,1,'20260303-2af0fe25798c',1.77258970560427403452e+09,'attempt','2026-03-02','2','{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO "runbook_events" VALUES(24,1,'20260303-2af0fe25798c',1.77258970560427403452e+09,'attempt','2026-03-03','2','{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO "runbook_events" VALUES(25,1,'20260303-2af0fe25798c',1.77258970560427403452e+09,'quarantine','2026-03-01','2','{"output": "export"}');
INSERT INTO "runbook_events" VALUES(26,1,'20260303-2af0fe25798c',1.77258970560427403452e+09,'quarantine','2026-03-02','2','{"all_dates": true}');
INSERT INTO "runbook_events" VALUES(27,1,'20260303-2af0fe25798c',1.77258970560427403452e+09,'quarantine','2026-03-03','2','{"all_dates": true}');
INSERT INTO "runbook_events" VALUES(28,1,'',1.77258970560427403452e+09,'action','2026-03-01','3','{"action": "write-off", "who": "on-call", "why": "no data for that day", "delivered": null}');
INSERT INTO "runbook_events" VALUES(29,1,'20260304-f02c4744b091',1772676000.0,'attempt','2026-03-02','3','{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
INSERT INTO "runbook_events" VALUES(30,1,'20260304-f02c4744b091',1772676000.0,'attempt','2026-03-03','3','{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
INSERT INTO "runbook_events" VALUES(31,1,'20260304-f02c4744b091',1772676000.0,'attempt','2026-03-04','3','{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
INSERT INTO "runbook_events" VALUES(32,1,'20260304-f02c4744b091',1772676000.0,'attempt','2026-03-04','4','{"output": "export", "error": "AbortRun: half a migration"}');
INSERT INTO "runbook_events" VALUES(33,2,'20260304-99092422c1ca',1772676000.0,'attempt','-','2','{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO "runbook_events" VALUES(34,2,'20260304-99092422c1ca',1772676000.0,'attempt','-','3','{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
CREATE TABLE runbook_flags (
	job_id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	item TEXT NOT NULL, 
	step TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	evidence TEXT NOT NULL, 
	PRIMARY KEY (job_id, kind, item, step)
);
INSERT INTO "runbook_flags" VALUES(1,'quarantined','2','export','20260303-2af0fe25798c','PermissionError:ca005986a843
PermissionError: denied');
CREATE TABLE runbook_items (
	job_id INTEGER NOT NULL, 
	label TEXT NOT NULL, 
	item TEXT NOT NULL, 
	state SMALLINT NOT NULL, 
	pending SMALLINT NOT NULL, 
	troubled BOOLEAN NOT NULL, 
	run_id TEXT NOT NULL, 
	shard SMALLINT, 
	done_at DOUBLE, 
	reason TEXT, 
	incurred_by TEXT, 
	incurred_at DOUBLE, 
	incurred_tick INTEGER, 
	failed_period DOUBLE, 
	detail TEXT NOT NULL, 
	PRIMARY KEY (job_id, label, item)
)
 WITHOUT ROWID

;
INSERT INTO "runbook_items" VALUES(1,'2026-03-01','1',0,0,0,'20260301-7ea9ddcc2972',NULL,1772416800.0,NULL,NULL,NULL,NULL,NULL,'[{"export":null,"write_back":null}]');
INSERT INTO "runbook_items" VALUES(1,'2026-03-01','2',2,2,1,'20260303-2af0fe25798c',NULL,NULL,'repeated failure','20260301-7ea9ddcc2972',1772416800.0,1,1772589600.0,'[{}, {"export": {"reason": "repeated failure", "hold": "quarantined", "run_id": "20260303-2af0fe25798c", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"], "signature": "PermissionError:ca005986a843", "attempts": 3, "failed_runs": 3, "strikes": ["PermissionError:ca005986a843", "PermissionError:ca005986a843", "PermissionError:ca005986a843"], "struck_at": 1772589600.0, "struck_in": "2026-03-03"}}]');
INSERT INTO "runbook_items" VALUES(1,'2026-03-01','3',5,0,0,'20260303-2af0fe25798c',NULL,NULL,'needs human','20260301-7ea9ddcc2972',1772416800.0,1,1772589600.0,'[{}, {"export": {"hold": "written off"}, "write_back": {"hold": "written off"}}]');
INSERT INTO "runbook_items" VALUES(1,'2026-03-01','4',0,0,0,'20260301-7ea9ddcc2972',NULL,1772416800.0,NULL,NULL,NULL,NULL,NULL,'[{"export":null,"write_back":null}]');
INSERT INTO "runbook_items" VALUES(1,'2026-03-01','a%7C%00名',0,0,0,'20260301-7ea9ddcc2972',NULL,1772416800.0,NULL,NULL,NULL,NULL,NULL,'[{"export":null,"write_back":null}]');
INSERT INTO "runbook_items" VALUES(1,'2026-03-02','1',0,0,0,'20260302-8539bbab6cdc',NULL,1772503200.0,NULL,NULL,NULL,NULL,NULL,'[{"export":null,"write_back":null}]');
INSERT INTO "runbook_items" VALUES(1,'2026-03-02','2',2,2,1,'20260303-2af0fe25798c',NULL,NULL,'repeated failure','20260302-8539bbab6cdc',1772503200.0,2,1772589600.0,'[{}, {"export": {"reason": "repeated failure", "hold": "quarantined", "run_id": "20260303-2af0fe25798c", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"], "signature": "PermissionError:ca005986a843", "attempts": 3, "failed_runs": 2, "strikes": ["PermissionError:ca005986a843", "PermissionError:ca005986a843"], "struck_at": 1772589600.0, "struck_in": "2026-03-03"}}]');
INSERT INTO "runbook_items" VALUES(1,'2026-03-02','3',1,1,1,'20260304-f02c4744b091',NULL,NULL,'needs human','20260302-8539bbab6cdc',1772503200.0,2,1772676000.0,'[{}, {"export": {"reason": "needs human", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "run_id": "20260304-f02c4744b091", "errors": ["NeedsHuman: needs a bucket from support (the CRM)"], "signature": "NeedsHuman:2a767b807ed7", "attempts": 1, "blameless": true, "failed_runs": 3}}]');
INSERT INTO "runbook_items" VALUES(1,'2026-03-02','4',0,0,0,'20260302-8539bbab6cdc',NULL,1772503200.0,NULL,NULL,NULL,NULL,NULL,'[{"export":null,"write_back":null}]');
INSERT INTO "runbook_items" VALUES(1,'2026-03-02','a%7C%00名',0,0,0,'20260302-8539bbab6cdc',NULL,1772503200.0,NULL,NULL,NULL,NULL,NULL,'[{"export":null,"write_back":null}]');
INSERT INTO "runbook_items" VALUES(1,'2026-03-03','1',0,0,0,'20260303-2af0fe25798c',NULL,1772589600.0,NULL,NULL,NULL,NULL,NULL,'[{"export":null,"write_back":null}]');
INSERT INTO "runbook_items" VALUES(1,'2026-03-03','2',2,2,1,'20260303-2af0fe25798c',NULL,NULL,'repeated failure','20260303-2af0fe25798c',1772589600.0,3,1772589600.0,'[{}, {"export": {"reason": "repeated failure", "hold": "quarantined", "run_id": "20260303-2af0fe25798c", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"], "signature": "PermissionError:ca005986a843", "attempts": 3, "failed_runs": 1, "strikes": ["PermissionError:ca005986a843"], "struck_at": 1772589600.0, "struck_in": "2026-03-03"}}]');
INSERT INTO "runbook_items" VALUES(1,'2026-03-03','3',1,1,1,'20260304-f02c4744b091',NULL,NULL,'needs human','20260303-2af0fe25798c',1772589600.0,3,1772676000.0,'[{}, {"export": {"reason": "needs human", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "run_id": "20260304-f02c4744b091", "errors": ["NeedsHuman: needs a bucket from support (the CRM)"], "signature": "NeedsHuman:2a767b807ed7", "attempts": 1, "blameless": true, "failed_runs": 2}}]');
INSERT INTO "runbook_items" VALUES(1,'2026-03-03','4',0,0,0,'20260303-2af0fe25798c',NULL,1772589600.0,NULL,NULL,NULL,NULL,NULL,'[{"export":null,"write_back":null}]');
INSERT INTO "runbook_items" VALUES(1,'2026-03-03','a%7C%00名',0,0,0,'20260303-2af0fe25798c',NULL,1772589600.0,NULL,NULL,NULL,NULL,NULL,'[{"export":null,"write_back":null}]');
INSERT INTO "runbook_items" VALUES(1,'2026-03-04','1',0,0,0,'20260304-f02c4744b091',NULL,1772676000.0,NULL,NULL,NULL,NULL,NULL,'[{"export":null,"write_back":null}]');
INSERT INTO "runbook_items" VALUES(1,'2026-03-04','2',2,2,1,'20260304-f02c4744b091',NULL,NULL,'repeated failure','20260304-f02c4744b091',1772676000.0,4,NULL,'[{}, {"export": {"reason": "repeated failure", "hold": "quarantined", "errors": ["PermissionError: denied"], "signature": "PermissionError:ca005986a843"}}]');
INSERT INTO "runbook_items" VALUES(1,'2026-03-04','3',1,1,1,'20260304-f02c4744b091',NULL,NULL,'needs human','20260304-f02c4744b091',1772676000.0,4,1772676000.0,'[{}, {"export": {"reason": "needs human", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "run_id": "20260304-f02c4744b091", "errors": ["NeedsHuman: needs a bucket from support (the CRM)"], "signature": "NeedsHuman:2a767b807ed7", "attempts": 1, "blameless": true, "failed_runs": 1}}]');
INSERT INTO "runbook_items" VALUES(1,'2026-03-04','4',3,1,1,'20260304-f02c4744b091',NULL,NULL,'aborted','20260304-f02c4744b091',1772676000.0,4,NULL,'[{}, {"export": {"reason": "aborted", "run_id": "20260304-f02c4744b091", "failure_class": "A", "question": "the job''s own rule says so", "errors": ["AbortRun: half a migration"], "signature": "AbortRun:dda16b4b8ebc", "retry": true}}]');
INSERT INTO "runbook_items" VALUES(1,'2026-03-04','a%7C%00名',3,1,0,'20260304-f02c4744b091',NULL,NULL,'aborted','20260304-f02c4744b091',1772676000.0,4,NULL,'');
INSERT INTO "runbook_items" VALUES(2,'-','1',0,0,0,'20260304-99092422c1ca',NULL,1772676000.0,NULL,NULL,NULL,NULL,NULL,'[{"export":null}]');
INSERT INTO "runbook_items" VALUES(2,'-','2',1,2,1,'20260304-99092422c1ca',NULL,NULL,'outcome unknown','20260304-99092422c1ca',1772676000.0,1,1772676000.0,'[{}, {"export": {"reason": "outcome unknown", "hold": "unknown", "run_id": "20260304-99092422c1ca", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied"], "signature": "PermissionError:ca005986a843", "attempts": 1, "failed_runs": 1}}]');
INSERT INTO "runbook_items" VALUES(2,'-','3',1,1,1,'20260304-99092422c1ca',NULL,NULL,'needs human','20260304-99092422c1ca',1772676000.0,1,1772676000.0,'[{}, {"export": {"reason": "needs human", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "run_id": "20260304-99092422c1ca", "errors": ["NeedsHuman: needs a bucket from support (the CRM)"], "signature": "NeedsHuman:2a767b807ed7", "attempts": 1, "blameless": true, "failed_runs": 1}}]');
INSERT INTO "runbook_items" VALUES(2,'-','4',3,1,1,'20260304-99092422c1ca',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'[{}, {"export": {"calling": true}}]');
INSERT INTO "runbook_items" VALUES(2,'-','a%7C%00名',3,1,0,'20260304-99092422c1ca',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'');
CREATE TABLE runbook_jobs (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	registered_at DOUBLE NOT NULL, 
	definition TEXT NOT NULL, 
	logged_definition TEXT NOT NULL, 
	state TEXT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (name)
);
INSERT INTO "runbook_jobs" VALUES(1,'usage',1772416800.0,'{"owner": "data-platform", "version": 1, "source": null, "schedule": "0 2 * * *", "queue": false, "constants": {}, "dependencies": [], "gates": [], "steps": [{"name": "export", "version": 1, "tag": "export", "follow_up": false, "required": false, "protection": "checked", "needs": []}, {"name": "write_back", "version": 1, "tag": "write_back", "follow_up": true, "required": false, "protection": "idempotent", "needs": ["export"]}], "options": {"export": {"cheap": false, "keeps": null}, "write_back": {"cheap": false, "keeps": null}}}','{"owner": "data-platform", "version": 1, "source": null, "schedule": "0 2 * * *", "queue": false, "constants": {}, "dependencies": [], "gates": [], "steps": [{"name": "export", "version": 1, "tag": "export", "follow_up": false, "required": false, "protection": "checked", "needs": []}, {"name": "write_back", "version": 1, "tag": "write_back", "follow_up": true, "required": false, "protection": "idempotent", "needs": ["export"]}], "options": {"export": {"cheap": false, "keeps": null}, "write_back": {"cheap": false, "keeps": null}}}','{"last_run": "20260304-f02c4744b091", "acted_on": false, "planned_through": 1772676000.0, "tick": 4, "tick_at": 1772676000.0, "tick_period": "2026-03-04", "doubt": null, "doubtful_runs": [], "careful": false, "fruitless_runs": 0, "forced_reconciles": 0, "suspended": null, "suspended_at": null, "broken_steps": {}, "runs_since_maintenance": 4, "maintained_at": null, "test_alert_at": null, "maintained_through": ""}');
INSERT INTO "runbook_jobs" VALUES(2,'mail',1772676000.0,'{"owner": "data-platform", "version": 1, "source": null, "schedule": "0 2 * * *", "queue": true, "constants": {}, "dependencies": [], "gates": [], "steps": [{"name": "export", "version": 1, "tag": "export", "follow_up": false, "required": false, "protection": "unchecked", "needs": []}], "options": {"export": {"cheap": false, "keeps": null}}}','{"owner": "data-platform", "version": 1, "source": null, "schedule": "0 2 * * *", "queue": true, "constants": {}, "dependencies": [], "gates": [], "steps": [{"name": "export", "version": 1, "tag": "export", "follow_up": false, "required": false, "protection": "unchecked", "needs": []}], "options": {"export": {"cheap": false, "keeps": null}}}','{"last_run": "20260304-99092422c1ca", "acted_on": false, "planned_through": 1772676000.0, "tick": 1, "tick_at": 1772676000.0, "tick_period": "2026-03-04", "doubt": null, "doubtful_runs": [], "careful": false, "fruitless_runs": 0, "forced_reconciles": 0, "suspended": null, "suspended_at": null, "broken_steps": {}, "runs_since_maintenance": 0, "maintained_at": null, "test_alert_at": null, "maintained_through": ""}');
CREATE TABLE runbook_leases (
	name TEXT NOT NULL, 
	fence BIGINT NOT NULL, 
	stopped_fence BIGINT NOT NULL, 
	job_id INTEGER NOT NULL, 
	run_id TEXT NOT NULL, 
	started_at DOUBLE NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	quiet_at DOUBLE NOT NULL, 
	waiting BOOLEAN NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "runbook_leases" VALUES('job:usage',10,0,1,'20260304-f02c4744b091',1772676000.0,0.0,0.0,0);
INSERT INTO "runbook_leases" VALUES('job:mail',1,0,2,'20260304-99092422c1ca',1772676000.0,1772676060.0,0.0,0);
CREATE TABLE runbook_periods (
	job_id INTEGER NOT NULL, 
	label TEXT NOT NULL, 
	period_start DOUBLE NOT NULL, 
	period_end DOUBLE NOT NULL, 
	state TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	shape TEXT, 
	problem TEXT, 
	counts TEXT, 
	checked_at DOUBLE, 
	pruned_done INTEGER DEFAULT '0' NOT NULL, 
	pruned_written_off INTEGER DEFAULT '0' NOT NULL, 
	PRIMARY KEY (job_id, label)
);
INSERT INTO "runbook_periods" VALUES(1,'2026-03-01',1772330400.0,1772416800.0,'listed','20260301-7ea9ddcc2972','export write_back',NULL,'{"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}',1772416800.0,0,0);
INSERT INTO "runbook_periods" VALUES(1,'2026-03-02',1772416800.0,1772503200.0,'listed','20260302-8539bbab6cdc','export write_back',NULL,'{"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}',1772503200.0,0,0);
INSERT INTO "runbook_periods" VALUES(1,'2026-03-03',1772503200.0,1772589600.0,'listed','20260303-2af0fe25798c','export write_back',NULL,'{"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}',1772589600.0,0,0);
INSERT INTO "runbook_periods" VALUES(1,'2026-03-04',1772589600.0,1772676000.0,'listed','20260304-f02c4744b091','export write_back',NULL,'{"done": 1, "skipped": 1, "quarantined": 1, "owed": 2, "queued": 0}',1772676000.0,0,0);
CREATE TABLE runbook_reports (
	run_id TEXT NOT NULL, 
	report TEXT NOT NULL, 
	PRIMARY KEY (run_id)
);
INSERT INTO "runbook_reports" VALUES('20260301-7ea9ddcc2972','{"format": 1, "run_id": "20260301-7ea9ddcc2972", "job": "usage", "owner": "data-platform", "version": 1, "status": "partial", "cause": null, "business_date": "2026-03-01", "interval_start": "2026-03-01T02:00:00+00:00", "interval_end": "2026-03-02T02:00:00+00:00", "started_at": "2026-03-02T02:00:00+00:00", "finished_at": "2026-03-02T02:01:47.234225+00:00", "display_timezone": "UTC", "backfill": false, "passes": 3, "counts": {"done": 3, "skipped": 2, "quarantined": 0, "owed": 0, "queued": 0}, "delivered": 3, "other_dates": [], "checks": [{"name": "ledger", "required": true, "error": null}, {"name": "clock", "required": true, "error": null}], "failures": [{"item": "2", "business_date": "2026-03-01", "output": "export", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"], "signature": "PermissionError:ca005986a843"}], "debts": [{"item": "2", "business_date": "2026-03-01", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"]}, "incurred_by": "20260301-7ea9ddcc2972", "incurred_at": "2026-03-02T02:00:00+00:00", "age": 0, "escalated": false, "held": false}, {"item": "3", "business_date": "2026-03-01", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "needs human", "evidence": "NeedsHuman: needs a bucket from support (the CRM)", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "incurred_by": "20260301-7ea9ddcc2972", "incurred_at": "2026-03-02T02:00:00+00:00", "age": 0, "escalated": false, "held": false}], "held": [], "blockers": [{"kind": "needs human", "item": "3", "business_date": "2026-03-01", "output": "export", "what": "a bucket", "owner": "support", "where": "the CRM", "fix": "# in the job''s engine, run it again"}], "violations": [], "warnings": [], "repairs": [], "repaid": [], "deliveries": [{"item": "1", "business_date": "2026-03-01", "locations": {"export": null, "write_back": null}}, {"item": "4", "business_date": "2026-03-01", "locations": {"export": null, "write_back": null}}, {"item": "a|\u0000\u540d", "business_date": "2026-03-01", "locations": {"export": null, "write_back": null}}], "omitted": {}, "next": "Repay 2 owed items, then new work.", "rerun": "# in the job''s engine, run it again", "ledger": "/var/lib/runbook/ledger.db"}');
INSERT INTO "runbook_reports" VALUES('20260302-8539bbab6cdc','{"format": 1, "run_id": "20260302-8539bbab6cdc", "job": "usage", "owner": "data-platform", "version": 1, "status": "partial", "cause": null, "business_date": "2026-03-02", "interval_start": "2026-03-02T02:00:00+00:00", "interval_end": "2026-03-03T02:00:00+00:00", "started_at": "2026-03-03T02:00:00+00:00", "finished_at": "2026-03-03T02:01:39.983160+00:00", "display_timezone": "UTC", "backfill": false, "passes": 3, "counts": {"done": 3, "skipped": 2, "quarantined": 0, "owed": 0, "queued": 0}, "delivered": 3, "other_dates": [{"business_date": "2026-03-01", "counts": {"done": 3, "skipped": 2, "quarantined": 0, "owed": 0, "queued": 0}, "delivered": 0}], "checks": [{"name": "ledger", "required": true, "error": null}, {"name": "clock", "required": true, "error": null}], "failures": [{"item": "2", "business_date": "2026-03-01", "output": "export", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"], "signature": "PermissionError:ca005986a843"}, {"item": "2", "business_date": "2026-03-02", "output": "export", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"], "signature": "PermissionError:ca005986a843"}], "debts": [{"item": "2", "business_date": "2026-03-01", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"]}, "incurred_by": "20260301-7ea9ddcc2972", "incurred_at": "2026-03-02T02:00:00+00:00", "age": 1, "escalated": false, "held": false}, {"item": "3", "business_date": "2026-03-01", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "needs human", "evidence": "NeedsHuman: needs a bucket from support (the CRM)", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "incurred_by": "20260301-7ea9ddcc2972", "incurred_at": "2026-03-02T02:00:00+00:00", "age": 1, "escalated": false, "held": false}, {"item": "2", "business_date": "2026-03-02", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"]}, "incurred_by": "20260302-8539bbab6cdc", "incurred_at": "2026-03-03T02:00:00+00:00", "age": 0, "escalated": false, "held": false}, {"item": "3", "business_date": "2026-03-02", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "needs human", "evidence": "NeedsHuman: needs a bucket from support (the CRM)", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "incurred_by": "20260302-8539bbab6cdc", "incurred_at": "2026-03-03T02:00:00+00:00", "age": 0, "escalated": false, "held": false}], "held": [], "blockers": [{"kind": "needs human", "item": "3", "business_date": "2026-03-01", "output": "export", "what": "a bucket", "owner": "support", "where": "the CRM", "fix": "# in the job''s engine, run it again"}, {"kind": "needs human", "item": "3", "business_date": "2026-03-02", "output": "export", "what": "a bucket", "owner": "support", "where": "the CRM", "fix": "# in the job''s engine, run it again"}], "violations": [], "warnings": [], "repairs": [], "repaid": [], "deliveries": [{"item": "1", "business_date": "2026-03-02", "locations": {"export": null, "write_back": null}}, {"item": "4", "business_date": "2026-03-02", "locations": {"export": null, "write_back": null}}, {"item": "a|\u0000\u540d", "business_date": "2026-03-02", "locations": {"export": null, "write_back": null}}], "omitted": {}, "next": "Repay 4 owed items, then new work.", "rerun": "# in the job''s engine, run it again", "ledger": "/var/lib/runbook/ledger.db"}');
INSERT INTO "runbook_reports" VALUES('20260303-2af0fe25798c','{"format": 1, "run_id": "20260303-2af0fe25798c", "job": "usage", "owner": "data-platform", "version": 1, "status": "partial", "cause": null, "business_date": "2026-03-03", "interval_start": "2026-03-03T02:00:00+00:00", "interval_end": "2026-03-04T02:00:00+00:00", "started_at": "2026-03-04T02:00:00+00:00", "finished_at": "2026-03-04T02:01:45.604274+00:00", "display_timezone": "UTC", "backfill": false, "passes": 3, "counts": {"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}, "delivered": 3, "other_dates": [{"business_date": "2026-03-01", "counts": {"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}, "delivered": 0}, {"business_date": "2026-03-02", "counts": {"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}, "delivered": 0}], "checks": [{"name": "ledger", "required": true, "error": null}, {"name": "clock", "required": true, "error": null}], "failures": [{"item": "2", "business_date": "2026-03-01", "output": "export", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"], "signature": "PermissionError:ca005986a843"}, {"item": "2", "business_date": "2026-03-02", "output": "export", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"], "signature": "PermissionError:ca005986a843"}, {"item": "2", "business_date": "2026-03-03", "output": "export", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"], "signature": "PermissionError:ca005986a843"}], "debts": [{"item": "2", "business_date": "2026-03-01", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"]}, "incurred_by": "20260301-7ea9ddcc2972", "incurred_at": "2026-03-02T02:00:00+00:00", "age": 2, "escalated": false, "held": true}, {"item": "3", "business_date": "2026-03-01", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "needs human", "evidence": "NeedsHuman: needs a bucket from support (the CRM)", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "incurred_by": "20260301-7ea9ddcc2972", "incurred_at": "2026-03-02T02:00:00+00:00", "age": 2, "escalated": false, "held": false}, {"item": "2", "business_date": "2026-03-02", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"]}, "incurred_by": "20260302-8539bbab6cdc", "incurred_at": "2026-03-03T02:00:00+00:00", "age": 1, "escalated": false, "held": true}, {"item": "3", "business_date": "2026-03-02", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "needs human", "evidence": "NeedsHuman: needs a bucket from support (the CRM)", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "incurred_by": "20260302-8539bbab6cdc", "incurred_at": "2026-03-03T02:00:00+00:00", "age": 1, "escalated": false, "held": false}, {"item": "2", "business_date": "2026-03-03", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"]}, "incurred_by": "20260303-2af0fe25798c", "incurred_at": "2026-03-04T02:00:00+00:00", "age": 0, "escalated": false, "held": true}, {"item": "3", "business_date": "2026-03-03", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "needs human", "evidence": "NeedsHuman: needs a bucket from support (the CRM)", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "incurred_by": "20260303-2af0fe25798c", "incurred_at": "2026-03-04T02:00:00+00:00", "age": 0, "escalated": false, "held": false}], "held": [{"item": "2", "business_date": "2026-03-01", "output": "export", "strikes": 3, "error": "PermissionError: denied", "signature": "PermissionError:ca005986a843", "fix": "runbook release usage 2 --why ''...''"}, {"item": "2", "business_date": "2026-03-02", "output": "export", "strikes": 2, "error": "PermissionError: denied", "signature": "PermissionError:ca005986a843", "fix": "runbook release usage 2 --why ''...''"}, {"item": "2", "business_date": "2026-03-03", "output": "export", "strikes": 1, "error": "PermissionError: denied", "signature": "PermissionError:ca005986a843", "fix": "runbook release usage 2 --why ''...''"}], "blockers": [{"kind": "needs human", "item": "3", "business_date": "2026-03-01", "output": "export", "what": "a bucket", "owner": "support", "where": "the CRM", "fix": "# in the job''s engine, run it again"}, {"kind": "needs human", "item": "3", "business_date": "2026-03-02", "output": "export", "what": "a bucket", "owner": "support", "where": "the CRM", "fix": "# in the job''s engine, run it again"}, {"kind": "needs human", "item": "3", "business_date": "2026-03-03", "output": "export", "what": "a bucket", "owner": "support", "where": "the CRM", "fix": "# in the job''s engine, run it again"}], "violations": [], "warnings": [], "repairs": [], "repaid": [], "deliveries": [{"item": "1", "business_date": "2026-03-03", "locations": {"export": null, "write_back": null}}, {"item": "4", "business_date": "2026-03-03", "locations": {"export": null, "write_back": null}}, {"item": "a|\u0000\u540d", "business_date": "2026-03-03", "locations": {"export": null, "write_back": null}}], "omitted": {}, "next": "Repay 3 owed items, then new work.", "rerun": "# in the job''s engine, run it again", "ledger": "/var/lib/runbook/ledger.db"}');
INSERT INTO "runbook_reports" VALUES('20260304-f02c4744b091','{"format": 1, "run_id": "20260304-f02c4744b091", "job": "usage", "owner": "data-platform", "version": 1, "status": "aborted", "cause": "export failed for item 4: AbortRun: half a migration", "business_date": "2026-03-04", "interval_start": "2026-03-04T02:00:00+00:00", "interval_end": "2026-03-05T02:00:00+00:00", "started_at": "2026-03-05T02:00:00+00:00", "finished_at": "2026-03-05T02:00:00+00:00", "display_timezone": "UTC", "backfill": false, "passes": 1, "counts": {"done": 1, "skipped": 1, "quarantined": 1, "owed": 2, "queued": 0}, "delivered": 1, "other_dates": [{"business_date": "2026-03-01", "counts": {"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}, "delivered": 0}, {"business_date": "2026-03-02", "counts": {"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}, "delivered": 0}, {"business_date": "2026-03-03", "counts": {"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}, "delivered": 0}], "checks": [{"name": "ledger", "required": true, "error": null}, {"name": "clock", "required": true, "error": null}], "failures": [{"item": "4", "business_date": "2026-03-04", "output": "export", "failure_class": "A", "question": "the job''s own rule says so", "errors": ["AbortRun: half a migration"], "signature": "AbortRun:dda16b4b8ebc"}], "debts": [{"item": "2", "business_date": "2026-03-01", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"]}, "incurred_by": "20260301-7ea9ddcc2972", "incurred_at": "2026-03-02T02:00:00+00:00", "age": 3, "escalated": false, "held": true}, {"item": "2", "business_date": "2026-03-02", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"]}, "incurred_by": "20260302-8539bbab6cdc", "incurred_at": "2026-03-03T02:00:00+00:00", "age": 2, "escalated": false, "held": true}, {"item": "3", "business_date": "2026-03-02", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "needs human", "evidence": "NeedsHuman: needs a bucket from support (the CRM)", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "incurred_by": "20260302-8539bbab6cdc", "incurred_at": "2026-03-03T02:00:00+00:00", "age": 2, "escalated": false, "held": false}, {"item": "2", "business_date": "2026-03-03", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"]}, "incurred_by": "20260303-2af0fe25798c", "incurred_at": "2026-03-04T02:00:00+00:00", "age": 1, "escalated": false, "held": true}, {"item": "3", "business_date": "2026-03-03", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "needs human", "evidence": "NeedsHuman: needs a bucket from support (the CRM)", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "incurred_by": "20260303-2af0fe25798c", "incurred_at": "2026-03-04T02:00:00+00:00", "age": 1, "escalated": false, "held": false}, {"item": "2", "business_date": "2026-03-04", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied"]}, "incurred_by": "20260304-f02c4744b091", "incurred_at": "2026-03-05T02:00:00+00:00", "age": 0, "escalated": false, "held": true}, {"item": "3", "business_date": "2026-03-04", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "needs human", "evidence": "NeedsHuman: needs a bucket from support (the CRM)", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "incurred_by": "20260304-f02c4744b091", "incurred_at": "2026-03-05T02:00:00+00:00", "age": 0, "escalated": false, "held": false}, {"item": "4", "business_date": "2026-03-04", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "aborted", "evidence": "AbortRun: half a migration", "skip": null, "incurred_by": "20260304-f02c4744b091", "incurred_at": "2026-03-05T02:00:00+00:00", "age": 0, "escalated": false, "held": false}, {"item": "a|\u0000\u540d", "business_date": "2026-03-04", "outputs": ["export", "write_back"], "last_step": "selected", "reason": "aborted", "evidence": "export failed for item 4: AbortRun: half a migration", "skip": null, "incurred_by": "20260304-f02c4744b091", "incurred_at": "2026-03-05T02:00:00+00:00", "age": 0, "escalated": false, "held": false}], "held": [{"item": "2", "business_date": "2026-03-01", "output": "export", "strikes": 3, "error": "PermissionError: denied", "signature": "PermissionError:ca005986a843", "fix": "runbook release usage 2 --why ''...''"}, {"item": "2", "business_date": "2026-03-02", "output": "export", "strikes": 2, "error": "PermissionError: denied", "signature": "PermissionError:ca005986a843", "fix": "runbook release usage 2 --why ''...''"}, {"item": "2", "business_date": "2026-03-03", "output": "export", "strikes": 1, "error": "PermissionError: denied", "signature": "PermissionError:ca005986a843", "fix": "runbook release usage 2 --why ''...''"}, {"item": "2", "business_date": "2026-03-04", "output": "export", "strikes": 0, "error": "PermissionError: denied", "signature": "PermissionError:ca005986a843", "fix": "runbook release usage 2 --why ''...''"}], "blockers": [{"kind": "needs human", "item": "3", "business_date": "2026-03-02", "output": "export", "what": "a bucket", "owner": "support", "where": "the CRM", "fix": "# in the job''s engine, run it again"}, {"kind": "needs human", "item": "3", "business_date": "2026-03-03", "output": "export", "what": "a bucket", "owner": "support", "where": "the CRM", "fix": "# in the job''s engine, run it again"}, {"kind": "needs human", "item": "3", "business_date": "2026-03-04", "output": "export", "what": "a bucket", "owner": "support", "where": "the CRM", "fix": "# in the job''s engine, run it again"}], "violations": [], "warnings": [], "repairs": [], "repaid": [], "deliveries": [{"item": "1", "business_date": "2026-03-04", "locations": {"export": null, "write_back": null}}], "omitted": {}, "next": "Repay 5 owed items, then new work.", "rerun": "# in the job''s engine, run it again", "ledger": "/var/lib/runbook/ledger.db"}');
CREATE TABLE runbook_runs (
	id INTEGER NOT NULL, 
	run_id TEXT NOT NULL, 
	job_id INTEGER NOT NULL, 
	engine_key TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	backfill BOOLEAN NOT NULL, 
	held_lease BOOLEAN NOT NULL, 
	label TEXT NOT NULL, 
	period_start DOUBLE NOT NULL, 
	period_end DOUBLE NOT NULL, 
	at DOUBLE NOT NULL, 
	started_at DOUBLE NOT NULL, 
	finished_at DOUBLE, 
	status TEXT, 
	counts TEXT, 
	debt INTEGER, 
	cause TEXT, 
	evidence TEXT, 
	memory TEXT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (run_id)
);
INSERT INTO "runbook_runs" VALUES(1,'20260301-7ea9ddcc2972',1,'85e8a6d5eb7743cbbf14053bf2eab7b9','work',0,1,'2026-03-01',1772330400.0,1772416800.0,1772416800.0,1772416800.0,1.77241690723422503465e+09,'partial','{"done": 3, "skipped": 2, "quarantined": 0, "owed": 0, "queued": 0}',2,NULL,NULL,'{"passes": 3, "in_pass": false, "crashed": false, "previous_run": null, "forced": false, "planned": 5, "labels": ["2026-03-01"], "bad_entries": {}, "over_budget": false, "worked_steps": ["export", "write_back"], "worked_items": 3, "broken_items": 1, "trials": 0, "repeats": 2, "minor_failures": {}, "probes": {}, "broken_steps": {}}');
INSERT INTO "runbook_runs" VALUES(2,'20260302-8539bbab6cdc',1,'9e85a357d6ef40b6b73c7d403c30ebd6','work',0,1,'2026-03-02',1772416800.0,1772503200.0,1772503200.0,1772503200.0,1772503299.98316,'partial','{"done": 3, "skipped": 2, "quarantined": 0, "owed": 0, "queued": 0}',4,NULL,NULL,'{"passes": 3, "in_pass": false, "crashed": false, "previous_run": "20260301-7ea9ddcc2972", "forced": false, "planned": 7, "labels": ["2026-03-01", "2026-03-02"], "bad_entries": {}, "over_budget": false, "worked_steps": ["export", "write_back"], "worked_items": 3, "broken_items": 0, "trials": 0, "repeats": 4, "minor_failures": {}, "probes": {}, "broken_steps": {}}');
INSERT INTO "runbook_runs" VALUES(3,'20260303-2af0fe25798c',1,'3969d6fc63e3471d858f7116164ac3ec','work',0,1,'2026-03-03',1772503200.0,1772589600.0,1772589600.0,1772589600.0,1.77258970560427403452e+09,'partial','{"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}',6,NULL,NULL,'{"passes": 3, "in_pass": false, "crashed": false, "previous_run": "20260302-8539bbab6cdc", "forced": false, "planned": 9, "labels": ["2026-03-01", "2026-03-02", "2026-03-03"], "bad_entries": {}, "over_budget": false, "worked_steps": ["export", "write_back"], "worked_items": 3, "broken_items": 0, "trials": 0, "repeats": 6, "minor_failures": {}, "probes": {}, "broken_steps": {}}');
INSERT INTO "runbook_runs" VALUES(4,'20260304-f02c4744b091',1,'c9b5cf58f7dc4f8d8995585ad19eb469','work',0,1,'2026-03-04',1772589600.0,1772676000.0,1772676000.0,1772676000.0,1772676000.0,'aborted','{"done": 1, "skipped": 1, "quarantined": 1, "owed": 2, "queued": 0}',9,'export failed for item 4: AbortRun: half a migration','export failed for item 4: AbortRun: half a migration','{"passes": 1, "in_pass": false, "crashed": false, "previous_run": "20260303-2af0fe25798c", "forced": false, "planned": 6, "labels": ["2026-03-02", "2026-03-03", "2026-03-04"], "bad_entries": {}, "over_budget": false, "worked_steps": ["export", "write_back"], "worked_items": 1, "broken_items": 0, "trials": 0, "repeats": 0, "minor_failures": {}, "probes": {}, "broken_steps": {}}');
INSERT INTO "runbook_runs" VALUES(5,'20260304-99092422c1ca',2,'c81bb12947644747954d4d88b4aca322','work',0,1,'2026-03-04',1772589600.0,1772676000.0,1772676000.0,1772676000.0,NULL,NULL,NULL,NULL,NULL,NULL,'{"passes": 1, "in_pass": true, "crashed": false, "previous_run": null, "forced": false, "planned": 5, "labels": ["-"], "bad_entries": {}, "over_budget": false, "worked_steps": [], "worked_items": 0, "broken_items": 0, "trials": 0, "repeats": 0, "minor_failures": {}, "probes": {}, "broken_steps": {}}');
CREATE TABLE runbook_shards (
	run_id TEXT NOT NULL, 
	number SMALLINT NOT NULL, 
	state TEXT NOT NULL, 
	PRIMARY KEY (run_id, number)
);
CREATE TABLE runbook_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT runbook_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "runbook_version" VALUES('1');
ANALYZE "sqlite_master";
INSERT INTO "sqlite_stat1" VALUES('runbook_items','runbook_items','10000000 1000000 10000 1');
INSERT INTO "sqlite_stat1" VALUES('runbook_items','runbook_items_open','10000 1000 100 1');
INSERT INTO "sqlite_stat1" VALUES('runbook_items','runbook_items_debt','10000 1000 100');
INSERT INTO "sqlite_stat1" VALUES('runbook_items','runbook_items_troubled','100 10 5 2 1');
INSERT INTO "sqlite_stat1" VALUES('runbook_items','runbook_items_owing','100 10 5');
INSERT INTO "sqlite_stat1" VALUES('runbook_items','runbook_items_by_run','1000000 100000 1000');
CREATE INDEX runbook_actions_by_job ON runbook_actions (job_id, applied);
CREATE INDEX runbook_events_by_item ON runbook_events (job_id, item);
CREATE INDEX runbook_events_by_run ON runbook_events (run_id, kind);
CREATE INDEX runbook_items_by_run ON runbook_items (job_id, run_id) WHERE label = '-';
CREATE INDEX runbook_items_debt ON runbook_items (job_id, incurred_tick) WHERE pending > 0 AND reason IS NOT NULL;
CREATE INDEX runbook_items_open ON runbook_items (job_id, label, item) WHERE pending > 0;
CREATE INDEX runbook_items_owing ON runbook_items (job_id, label) WHERE pending > 0 AND state = 0;
CREATE INDEX runbook_items_troubled ON runbook_items (job_id, pending, label, item) WHERE pending > 0 AND troubled;
CREATE INDEX runbook_periods_by_state ON runbook_periods (job_id, state);
CREATE INDEX runbook_runs_by_engine_key ON runbook_runs (job_id, engine_key);
CREATE INDEX runbook_runs_by_job ON runbook_runs (job_id, id);
COMMIT;
