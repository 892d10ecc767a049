const test = require("tape");
const parse = require("../");

test("stopEarly passes the rest on once", (t) => {
  t.deepEqual(parse(["-n", "2", "exec", "exec", "-x"], { stopEarly: true }), { n: 2, _: ["exec", "exec", "-x"] });
  t.deepEqual(parse(["status"], { stopEarly: true }), { _: ["status"] });
  t.end();
});
