// Looks an outside name up over and over, as a program without a connection pool does.
import { lookup } from "node:dns/promises";
import { setTimeout as sleep } from "node:timers/promises";

for (;;) await Promise.all([lookup("api.payments.example").catch(() => {}), sleep(10)]);
