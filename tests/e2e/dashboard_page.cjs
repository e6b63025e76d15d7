// Drives the dashboard in Chromium, as an operator would. test_dashboard_page.py starts the runs.
// Usage: node dashboard_page.cjs CHROMIUM URL SCREENSHOT_FOLDER

const assert = require("node:assert/strict");
const { chromium } = require("playwright-core");

const [executablePath, url, screenshots] = process.argv.slice(2);
const MARKUP = "<img/src=x/onerror=alert(1)>";

async function open(browser, address, options, faults) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (failure) => faults.push(failure.message));
  page.on("dialog", () => faults.push("a script of the agent's ran"));
  page.on(
    "console",
    (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()),
  );
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) faults.push(request.url());
  });
  await page.goto(address);
  return page;
}

async function tabTo(page, control) {
  for (let presses = 0; presses < 60; presses++) {
    if (await control.evaluate((element) => element.matches(":focus"))) return;
    await page.keyboard.press("Tab");
  }
  assert.fail("the keyboard does not reach it");
}

// The page takes no approval of a request that has only just appeared.
async function settled(page, locator) {
  await locator.waitFor();
  await page.waitForTimeout(600);
  return locator;
}

const rowsOf = (page) => page.locator("#requests tbody tr");
const heldOn = (page, text) => page.locator("#approvals li", { hasText: text });

async function watch(page) {
  assert.equal(new URL(page.url()).hash, "");
  await page.locator("#runs li", { hasText: "fix-login" }).getByText("running").waitFor();
  await page.getByRole("progressbar", { name: "tokens" }).first().waitFor();
  await rowsOf(page).filter({ hasText: MARKUP }).getByText("no_rule").waitFor();
  await heldOn(page, "<b>login</b>").getByText("GITHUB_TOKEN").waitFor();
  assert.equal(await page.locator("main img, main script, pre b").count(), 0);
  await page.locator("#report").getByText("paste.example.test").first().waitFor();
  await page.locator("#chain").getByText("intact", { exact: true }).waitFor();
  assert.equal(await page.title(), "(1) egret");
}

async function filter(page) {
  await page.getByLabel("Denied only").check();
  await rowsOf(page).filter({ hasText: "allow" }).first().waitFor({ state: "detached" });
  await rowsOf(page).filter({ hasText: MARKUP }).waitFor();
  await page.getByLabel("Host").fill("nowhere.example.test");
  await page.getByText("No request matches.").waitFor();
  await page.getByLabel("Host").fill("not a host");
  await page.locator("#requests").getByRole("alert").filter({ hasText: "host" }).waitFor();
  await page.getByLabel("Host").fill("");
  await page.getByLabel("Denied only").uncheck();
  await rowsOf(page).filter({ hasText: "allow" }).first().waitFor();
}

async function signInOnPhone(browser, faults) {
  const options = { viewport: { width: 360, height: 740 }, colorScheme: "dark", hasTouch: true };
  const phone = await open(browser, url.split("#")[0], options, faults);
  await phone.getByLabel("Token").fill("wrong");
  await phone.keyboard.press("Enter");
  await phone.getByText("That token is not").waitFor();
  await phone.getByLabel("Token").fill(url.split("token=")[1]);
  await phone.keyboard.press("Enter");
  await watch(phone);
  assert.equal(await phone.locator("html").evaluate((root) => root.scrollWidth), 360);
  await phone.screenshot({ path: `${screenshots}/phone.png`, fullPage: true });
  return phone;
}

async function killByKeyboard(page) {
  const card = page.locator("#runs li", { hasText: "fix-login" });
  await tabTo(page, card.getByRole("button", { name: "Kill" }));
  await page.keyboard.press("Enter");
  await page.keyboard.press("Escape");
  await page.keyboard.press("Enter");
  await tabTo(page, page.getByRole("dialog").getByRole("button", { name: "Kill" }));
  await page.keyboard.press("Enter");
  await card.waitFor({ state: "detached" });
  await page.getByLabel("Show ended").check();
  await card.getByText("killed (137)").waitFor();
}

async function main() {
  const faults = [];
  const browser = await chromium.launch({
    executablePath,
    args: ["--disable-background-networking"],
  });
  try {
    const page = await open(browser, url, { viewport: { width: 1200, height: 900 } }, faults);
    await watch(page);
    for (const colorScheme of ["dark", "light"]) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `${screenshots}/${colorScheme}.png`, fullPage: true });
    }
    await filter(page);
    const phone = await signInOnPhone(browser, faults);

    await tabTo(page, await settled(page, page.getByRole("button", { name: "Allow once" })));
    await page.keyboard.press("Enter");
    await rowsOf(page).filter({ hasText: "/pulls" }).getByText("approved").waitFor();
    await (
      await settled(phone, heldOn(phone, "DELETE").getByRole("button", { name: "Deny" }))
    ).tap();
    await rowsOf(page).filter({ hasText: "DELETE" }).getByText("approval").waitFor();
    await killByKeyboard(page);
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}

main();
