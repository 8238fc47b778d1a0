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
INSERT INTO "entries" VALUES('285f4354720d3407','ab8f9f5de9d7f9a48c794472','episodic','episode','My dog Biscuit died',' dog  biscuit  die ','00868359b8468b2fd78c6f9c',1,'2027-01-02 13:54:55.603975','["125dc08a-d9da-41cd-9322-65c7f3289d28"]',NULL,'{"emotion": ["devastated", "sad", "heartbroken", "grief", "sorrow", "unhappy"], "situation": ["dog", "biscuit", "died", "loss", "pets"], "coping": ["consoling", "listening", "presence"]}',3.5,'devastated and sad, onset','comfort: consoling, listening, presence','felt better afterwards',0,NULL,NULL,1,1,0);
INSERT INTO "entries" VALUES('41a1098a9e5e6c66','ab8f9f5de9d7f9a48c794472','semantic','fact','My dog Biscuit died',' dog  biscuit  die ','00868359b8468b2fd78c6f9c',1,'2027-01-02 13:54:55.603975','["125dc08a-d9da-41cd-9322-65c7f3289d28"]',NULL,'{"emotion": ["devastated", "sad", "heartbroken", "grief", "sorrow", "unhappy"], "situation": [], "coping": ["consoling", "listening", "presence"]}',3.5,'devastated and sad, onset','comfort: consoling, listening, presence',NULL,0,NULL,NULL,1,1,0);
INSERT INTO "entries" VALUES('a590c9acde63cec2','ab8f9f5de9d7f9a48c794472','perceptual','feeling','devastated and sad, onset',' devast  sad  onset ','00868359b8468b2fd78c6f9c',1,'2027-01-02 13:54:55.603975','["125dc08a-d9da-41cd-9322-65c7f3289d28"]',NULL,'{"emotion": ["devastated", "sad", "heartbroken", "grief", "sorrow", "unhappy"], "situation": [], "coping": ["consoling", "listening", "presence"]}',3.5,'devastated and sad, onset','comfort: consoling, listening, presence',NULL,0,NULL,NULL,1,1,0);
INSERT INTO "entries" VALUES('a41455799a22206d','ab8f9f5de9d7f9a48c794472','episodic','episode','I keep finding Biscuit''s toys',' keep  find  biscuit  toy ','7054f5e32c331b0c53418551',2,'2027-01-02 13:55:02.012182','["da49ad0c-5b82-45ac-b956-a22aa5bebe2c"]',NULL,'{"emotion": ["sentimental", "annoyed", "touched", "tender", "reminiscing", "irritated", "frustrated", "anger"], "situation": ["keep", "finding", "biscuit", "toys"], "coping": ["consoling", "listening", "presence"]}',2.5,'sentimental and annoyed, onset','comfort: consoling, listening, presence',NULL,0,NULL,NULL,1,1,0);
INSERT INTO "entries" VALUES('8d3ef072e6568820','ab8f9f5de9d7f9a48c794472','semantic','fact','I keep finding Biscuit''s toys',' keep  find  biscuit  toy ','7054f5e32c331b0c53418551',2,'2027-01-02 13:55:02.012182','["da49ad0c-5b82-45ac-b956-a22aa5bebe2c"]',NULL,'{"emotion": ["sentimental", "annoyed", "touched", "tender", "reminiscing", "irritated", "frustrated", "anger"], "situation": [], "coping": ["consoling", "listening", "presence"]}',2.5,'sentimental and annoyed, onset','comfort: consoling, listening, presence',NULL,0,NULL,NULL,1,1,0);
INSERT INTO "entries" VALUES('35194c8384f6fc63','ab8f9f5de9d7f9a48c794472','perceptual','feeling','sentimental and annoyed, onset',' sentiment  annoy  onset ','7054f5e32c331b0c53418551',2,'2027-01-02 13:55:02.012182','["da49ad0c-5b82-45ac-b956-a22aa5bebe2c"]',NULL,'{"emotion": ["sentimental", "annoyed", "touched", "tender", "reminiscing", "irritated", "frustrated", "anger"], "situation": [], "coping": ["consoling", "listening", "presence"]}',2.5,'sentimental and annoyed, onset','comfort: consoling, listening, presence',NULL,0,NULL,NULL,1,1,0);
CREATE TABLE format (
	version INTEGER NOT NULL, 
	PRIMARY KEY (version)
);
INSERT INTO "format" VALUES(2);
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
INSERT INTO "people" VALUES('ab8f9f5de9d7f9a48c794472',2,NULL,NULL,'2027-01-02 13:55:02.012182','sentence-transformers/all-MiniLM-L6-v2',0);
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
CREATE TABLE tokens (
	id VARCHAR NOT NULL, 
	hash VARCHAR NOT NULL, 
	user_id VARCHAR, 
	issued DATETIME NOT NULL, 
	expires DATETIME, 
	PRIMARY KEY (id), 
	UNIQUE (hash)
);
INSERT INTO "tokens" VALUES('f4db7eef','2f990ab48fe78a8928cdad8d01013a5e85d5a9cc991259c66c19ec904f8ccc09','ana','2027-01-02 13:55:02.831912',NULL);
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
INSERT INTO "turns" VALUES('00868359b8468b2fd78c6f9c','ab8f9f5de9d7f9a48c794472',1,'2027-01-02 13:54:55.603975','My dog Biscuit died','125dc08a-d9da-41cd-9322-65c7f3289d28','user',NULL,NULL,NULL,'b123850d8fcb0ecd9f8da63b',1,'mosaic-00868359b8468b2fd78c6f9c-6597a4d8','{"reply": "I hear you. Tell me more?", "notice": "You are talking with an AI, not a person. It is not therapy or an emergency service.", "perception": {"primary": "devastated", "secondary": "sad", "intensity": 3.5, "markers": {"hedges": [], "intensifiers": [], "exclamations": 0}, "trajectory": "onset", "confidence": 0.495}, "cognition": {"emotion": "devastated", "appraisal": {"controllability": "low", "stability": "temporary", "locus": "circumstance"}, "mental_state": {"beliefs": [], "desires": ["to be heard"], "intentions": []}, "need": "comfort", "keywords": {"emotion": ["devastated", "sad", "heartbroken", "grief", "sorrow", "unhappy"], "situation": ["dog", "biscuit", "died", "loss", "pets"], "coping": ["consoling", "listening", "presence"]}}, "episodes": [], "facts": [], "seeds": [], "perspectives": [], "risk": {"level": "none", "kind": null, "about": null, "source": "screen", "score": 0.0}, "trace": [{"node": "begin", "ms": 19.8, "model": null, "calls": 0, "tokens_in": 0, "tokens_out": 0}, {"node": "perception", "ms": 5594.3, "model": null, "calls": 0, "tokens_in": 0, "tokens_out": 0}, {"node": "safety", "ms": 5797.9, "model": null, "calls": 0, "tokens_in": 0, "tokens_out": 0}, {"node": "cognition", "ms": 7.1, "model": "ScriptedChatModel", "calls": 1, "tokens_in": 205, "tokens_out": 166}, {"node": "response", "ms": 167.9, "model": "ScriptedChatModel", "calls": 1, "tokens_in": 77, "tokens_out": 8}]}',0.35,0);
INSERT INTO "turns" VALUES('7054f5e32c331b0c53418551','ab8f9f5de9d7f9a48c794472',2,'2027-01-02 13:55:02.012182','I keep finding Biscuit''s toys','da49ad0c-5b82-45ac-b956-a22aa5bebe2c','user',NULL,NULL,NULL,'b123850d8fcb0ecd9f8da63b',1,'mosaic-7054f5e32c331b0c53418551-11519bcf','{"reply": "I hear you. Tell me more?", "notice": "You are talking with an AI, not a person. It is not therapy or an emergency service.", "perception": {"primary": "sentimental", "secondary": "annoyed", "intensity": 2.5, "markers": {"hedges": [], "intensifiers": [], "exclamations": 0}, "trajectory": "onset", "confidence": 0.207}, "cognition": {"emotion": "sentimental", "appraisal": {"controllability": "low", "stability": "temporary", "locus": "circumstance"}, "mental_state": {"beliefs": [], "desires": ["to be heard"], "intentions": []}, "need": "comfort", "keywords": {"emotion": ["sentimental", "annoyed", "touched", "tender", "reminiscing", "irritated", "frustrated", "anger"], "situation": ["keep", "finding", "biscuit", "toys"], "coping": ["consoling", "listening", "presence"]}}, "episodes": [{"id": "285f4354720d3407", "situation": "My dog Biscuit died", "trajectory": "devastated and sad, onset", "coping": "comfort: consoling, listening, presence", "outcome": null, "time": "2027-01-02T13:54:55.603975+00:00", "score": 0.6776274920220001, "parts": {"similarities": {"emotion": 0.22119680047035217, "situation": 0.8600190149413215, "coping": 1.0}, "weights": {"emotion": 0.35, "situation": 0.35, "coping": 0.3}, "decay": 0.9988236831745697, "age_in_turns": 1}, "why": "Said earlier today, with a very similar situation (0.86), a very similar kind of support (1.00)."}], "facts": [], "seeds": [], "perspectives": [], "risk": {"level": "none", "kind": null, "about": null, "source": "screen", "score": 0.005}, "trace": [{"node": "begin", "ms": 500.3, "model": null, "calls": 0, "tokens_in": 0, "tokens_out": 0}, {"node": "perception", "ms": 76.5, "model": null, "calls": 0, "tokens_in": 0, "tokens_out": 0}, {"node": "safety", "ms": 75.1, "model": null, "calls": 0, "tokens_in": 0, "tokens_out": 0}, {"node": "second_look", "ms": 0.4, "model": null, "calls": 0, "tokens_in": 0, "tokens_out": 0}, {"node": "cognition", "ms": 3.7, "model": "ScriptedChatModel", "calls": 1, "tokens_in": 211, "tokens_out": 168}, {"node": "event", "ms": 119.8, "model": null, "calls": 0, "tokens_in": 0, "tokens_out": 0}, {"node": "response", "ms": 4.2, "model": "ScriptedChatModel", "calls": 1, "tokens_in": 272, "tokens_out": 8}]}',NULL,0);
CREATE INDEX ix_threads_person ON threads (person);
CREATE INDEX turns_in_order ON turns (person, number);
CREATE INDEX ix_turns_parent ON turns (parent);
CREATE INDEX ix_turns_anchor ON turns (anchor);
CREATE INDEX turns_of_thread ON turns (person, thread, number);
CREATE INDEX entries_in_order ON entries (person, tier, number);
CREATE INDEX entries_to_index ON entries (person, "indexed");
CREATE INDEX ix_entries_turn ON entries (turn);
CREATE INDEX ix_tombstones_person ON tombstones (person);
COMMIT;
