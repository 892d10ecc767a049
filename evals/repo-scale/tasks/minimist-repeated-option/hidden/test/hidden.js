const test = require("tape");
const parse = require("../");

test("repeats make one flat list", (t) => {
  t.deepEqual(parse(["--port=1", "--port=2", "--port=3", "--port=4"]).port, [1, 2, 3, 4]);
  t.deepEqual(parse(["--db.host", "x", "--db.host", "y", "--db.host", "z"]).db, { host: ["x", "y", "z"] });
  t.end();
});
