// Teach and ask from Node.js, with a ZeroMQ socket and a msgpack library.
// Run `npm install` here, and set MANYLAYER_ENDPOINT to the endpoint that `manylayer serve` logs.

import { decode, encode } from "@msgpack/msgpack";
import { Request } from "zeromq";

const socket = new Request({ receiveTimeout: 30_000, linger: 0 });
socket.connect(process.env.MANYLAYER_ENDPOINT);

async function call(op, fields) {
  await socket.send(encode({ v: 1, op, ...fields }));
  const [frame] = await socket.receive();
  const reply = decode(frame);
  if (!reply.ok) throw new Error(`${reply.error.code}: ${reply.error.message}`);
  return reply.value;
}

// JavaScript writes 3.0 as the integer 3, which could be a class, so say what kind this is.
await call("define", { concept: "fare", kind: "number" });
for (let trip = 0; trip < 500; trip++) {
  const km = 1 + ((trip * 7) % 20);
  await call("learn", { concept: "fare", x: { km }, y: 3 + 2 * km });
}

const { value } = await call("predict", { concept: "fare", x: { km: 10 } });
console.log(`10 km costs ${value.toFixed(1)}`);
socket.close();
