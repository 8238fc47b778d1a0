BEGIN TRANSACTION;
CREATE TABLE entries (
	id VARCHAR NOT NULL, 
	person VARCHAR NOT NULL, 
	tier VARCHAR(10) NOT NULL, 
	kind VARCHAR NOT NULL, 
	text VARCHAR NOT NULL, 
	terms VARCHAR NOT NULL, 
	turn VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	time DATETIME NOT NULL, 
	source_ids JSON NOT NULL, 
	speaker VARCHAR, 
	keywords JSON, 
	intensity DOUBLE NOT NULL, 
	trajectory VARCHAR NOT NULL, 
	coping VARCHAR NOT NULL, 
	outcome VARCHAR, 
	sensitive BOOLEAN NOT NULL, 
	superseded_by VARCHAR, 
	merged_into VARCHAR, 
	live BOOLEAN NOT NULL, 
	"indexed" BOOLEAN NOT NULL, 
	consolidated BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "entries" VALUES('c6c026b543600f7a','ab8f9f5de9d7f9a48c794472','episodic','episode','My dog Biscuit died',' dog  biscuit  die ','91522ff000ba52912f8f50a8',1,'2027-01-02 11:19:28.612432','["5dadcf5f-44b3-43f2-a40c-13dfaffb21ca"]',NULL,'{"emotion": ["devastated", "sad", "heartbroken", "grief", "sorrow", "unhappy"], "situation": ["dog", "biscuit", "died", "loss", "pets"], "coping": ["consoling", "listening", "presence"]}',3.5,'devastated and sad, onset','comfort: consoling, listening, presence','felt the same afterwards',0,NULL,NULL,1,1,0);
INSERT INTO "entries" VALUES('75826aed418b7282','ab8f9f5de9d7f9a48c794472','semantic','fact','My dog Biscuit died',' dog  biscuit  die ','91522ff000ba52912f8f50a8',1,'2027-01-02 11:19:28.612432','["5dadcf5f-44b3-43f2-a40c-13dfaffb21ca"]',NULL,'{"emotion": ["devastated", "sad", "heartbroken", "grief", "sorrow", "unhappy"], "situation": [], "coping": ["consoling", "listening", "presence"]}',3.5,'devastated and sad, onset','comfort: consoling, listening, presence',NULL,0,NULL,NULL,1,1,0);
INSERT INTO "entries" VALUES('2dedc32c57cba698','ab8f9f5de9d7f9a48c794472','perceptual','feeling','devastated and sad, onset',' devast  sad  onset ','91522ff000ba52912f8f50a8',1,'2027-01-02 11:19:28.612432','["5dadcf5f-44b3-43f2-a40c-13dfaffb21ca"]',NULL,'{"emotion": ["devastated", "sad", "heartbroken", "grief", "sorrow", "unhappy"], "situation": [], "coping": ["consoling", "listening", "presence"]}',3.5,'devastated and sad, onset','comfort: consoling, listening, presence',NULL,0,NULL,NULL,1,1,0);
INSERT INTO "entries" VALUES('e2997099c03fe046','ab8f9f5de9d7f9a48c794472','episodic','episode','I miss my dog',' miss  dog ','c36ac64715d2b8a6d4f4f06e',2,'2027-01-02 11:19:40.320527','["78348f41-2108-4ec2-9bdc-7d03bdec3904"]',NULL,'{"emotion": ["sad", "unhappy", "grief", "sorrow"], "situation": ["miss", "dog", "loss", "pets"], "coping": ["consoling", "listening", "presence"]}',3.0,'sad, onset','comfort: consoling, listening, presence','rated the reply helpful',0,NULL,NULL,1,1,0);
INSERT INTO "entries" VALUES('df35b0d936ad9092','ab8f9f5de9d7f9a48c794472','semantic','fact','I miss my dog',' miss  dog ','c36ac64715d2b8a6d4f4f06e',2,'2027-01-02 11:19:40.320527','["78348f41-2108-4ec2-9bdc-7d03bdec3904"]',NULL,'{"emotion": ["sad", "unhappy", "grief", "sorrow"], "situation": [], "coping": ["consoling", "listening", "presence"]}',3.0,'sad, onset','comfort: consoling, listening, presence',NULL,0,NULL,NULL,1,1,0);
INSERT INTO "entries" VALUES('c08635be69896dca','ab8f9f5de9d7f9a48c794472','perceptual','feeling','sad, onset',' sad  onset ','c36ac64715d2b8a6d4f4f06e',2,'2027-01-02 11:19:40.320527','["78348f41-2108-4ec2-9bdc-7d03bdec3904"]',NULL,'{"emotion": ["sad", "unhappy", "grief", "sorrow"], "situation": [], "coping": ["consoling", "listening", "presence"]}',3.0,'sad, onset','comfort: consoling, listening, presence',NULL,0,NULL,NULL,1,1,0);
CREATE TABLE format (
	version INTEGER NOT NULL, 
	PRIMARY KEY (version)
);
INSERT INTO "format" VALUES(1);
CREATE TABLE people (
	id VARCHAR NOT NULL, 
	turns INTEGER NOT NULL, 
	weights JSON, 
	standing JSON, 
	disclosed DATETIME, 
	embedding_model VARCHAR, 
	erasing BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "people" VALUES('ab8f9f5de9d7f9a48c794472',2,NULL,NULL,'2027-01-02 11:19:40.320527','sentence-transformers/all-MiniLM-L6-v2',0);
CREATE TABLE referrals (
	id INTEGER NOT NULL, 
	day VARCHAR NOT NULL, 
	level VARCHAR NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE threads (
	id VARCHAR NOT NULL, 
	person VARCHAR NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "threads" VALUES('7eb34d6276403e40f5ca122a','ab8f9f5de9d7f9a48c794472');
INSERT INTO "threads" VALUES('b073751204ba18219daad825','ab8f9f5de9d7f9a48c794472');
CREATE TABLE tombstones (
	id VARCHAR NOT NULL, 
	person VARCHAR NOT NULL, 
	blanket BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE turns (
	id VARCHAR NOT NULL, 
	person VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	time DATETIME NOT NULL, 
	message VARCHAR NOT NULL, 
	message_id VARCHAR NOT NULL, 
	role VARCHAR NOT NULL, 
	speaker VARCHAR, 
	thread VARCHAR, 
	parent VARCHAR, 
	anchor VARCHAR, 
	live BOOLEAN NOT NULL, 
	reply_id VARCHAR, 
	record JSON, 
	utility DOUBLE, 
	rated BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "turns" VALUES('91522ff000ba52912f8f50a8','ab8f9f5de9d7f9a48c794472',1,'2027-01-02 11:19:28.612432','My dog Biscuit died','5dadcf5f-44b3-43f2-a40c-13dfaffb21ca','user',NULL,'My',NULL,'c5cf038b2f5cc3bc680b7d4a',1,'mosaic-91522ff000ba52912f8f50a8-2981e86c','{"reply": "I hear you. Tell me more?", "notice": "You are talking with an AI, not a person. It is not therapy or an emergency service.", "perception": {"primary": "devastated", "secondary": "sad", "intensity": 3.5, "markers": {"hedges": [], "intensifiers": [], "exclamations": 0}, "trajectory": "onset", "confidence": 0.485}, "cognition": {"emotion": "devastated", "appraisal": {"controllability": "low", "stability": "temporary", "locus": "circumstance"}, "mental_state": {"beliefs": [], "desires": ["to be heard"], "intentions": []}, "need": "comfort", "keywords": {"emotion": ["devastated", "sad", "heartbroken", "grief", "sorrow", "unhappy"], "situation": ["dog", "biscuit", "died", "loss", "pets"], "coping": ["consoling", "listening", "presence"]}}, "episodes": [], "facts": [], "risk": {"level": "none", "kind": null, "about": null, "source": "screen", "score": 0.001}, "trace": [{"node": "begin", "ms": 32.0, "model": null, "calls": 0, "tokens_in": 0, "tokens_out": 0}, {"node": "perception", "ms": 9882.3, "model": null, "calls": 0, "tokens_in": 0, "tokens_out": 0}, {"node": "safety", "ms": 10277.6, "model": null, "calls": 0, "tokens_in": 0, "tokens_out": 0}, {"node": "cognition", "ms": 13.9, "model": "ScriptedChatModel", "calls": 1, "tokens_in": 205, "tokens_out": 166}, {"node": "response", "ms": 345.9, "model": "ScriptedChatModel", "calls": 1, "tokens_in": 249, "tokens_out": 8}]}',4.99999999999999888977e-02,0);
INSERT INTO "turns" VALUES('c36ac64715d2b8a6d4f4f06e','ab8f9f5de9d7f9a48c794472',2,'2027-01-02 11:19:40.320527','I miss my dog','78348f41-2108-4ec2-9bdc-7d03bdec3904','user',NULL,'I ',NULL,'d70222f1065dcb47079a8a3a',1,'mosaic-c36ac64715d2b8a6d4f4f06e-ab225725','{"reply": "I hear you. Tell me more?", "notice": "You are talking with an AI, not a person. It is not therapy or an emergency service.", "perception": {"primary": "sad", "secondary": null, "intensity": 3.0, "markers": {"hedges": [], "intensifiers": [], "exclamations": 0}, "trajectory": "onset", "confidence": 0.665}, "cognition": {"emotion": "sad", "appraisal": {"controllability": "low", "stability": "temporary", "locus": "circumstance"}, "mental_state": {"beliefs": [], "desires": ["to be heard"], "intentions": []}, "need": "comfort", "keywords": {"emotion": ["sad", "unhappy", "grief", "sorrow"], "situation": ["miss", "dog", "loss", "pets"], "coping": ["consoling", "listening", "presence"]}}, "episodes": [{"id": "c6c026b543600f7a", "situation": "My dog Biscuit died", "trajectory": "devastated and sad, onset", "coping": "comfort: consoling, listening, presence", "outcome": null, "time": "2027-01-02T11:19:28.612432+00:00", "score": 0.932530218944509, "parts": {"similarities": {"emotion": 0.8103670337509719, "situation": 1.0, "coping": 1.0}, "weights": {"emotion": 0.35, "situation": 0.35, "coping": 0.3}, "decay": 0.9988236831745697, "age_in_turns": 1}, "why": "Said earlier today, with a very similar feeling (0.81), a very similar situation (1.00), a very similar kind of support (1.00)."}], "facts": [], "risk": {"level": "none", "kind": null, "about": null, "source": "screen", "score": 0.001}, "trace": [{"node": "begin", "ms": 11.1, "model": null, "calls": 0, "tokens_in": 0, "tokens_out": 0}, {"node": "perception", "ms": 224.4, "model": null, "calls": 0, "tokens_in": 0, "tokens_out": 0}, {"node": "safety", "ms": 221.3, "model": null, "calls": 0, "tokens_in": 0, "tokens_out": 0}, {"node": "cognition", "ms": 2.6, "model": "ScriptedChatModel", "calls": 1, "tokens_in": 201, "tokens_out": 164}, {"node": "event", "ms": 149.1, "model": null, "calls": 0, "tokens_in": 0, "tokens_out": 0}, {"node": "response", "ms": 29.8, "model": "ScriptedChatModel", "calls": 1, "tokens_in": 271, "tokens_out": 8}]}',1.0,1);
CREATE INDEX ix_threads_person ON threads (person);
CREATE INDEX ix_turns_anchor ON turns (anchor);
CREATE INDEX ix_turns_parent ON turns (parent);
CREATE INDEX turns_of_thread ON turns (person, thread, number);
CREATE INDEX turns_in_order ON turns (person, number);
CREATE INDEX entries_in_order ON entries (person, tier, number);
CREATE INDEX ix_entries_turn ON entries (turn);
CREATE INDEX entries_to_index ON entries (person, "indexed");
CREATE INDEX ix_tombstones_person ON tombstones (person);
COMMIT;
