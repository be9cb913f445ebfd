/** Make the browser save `href` as a file. With an empty `name`, the response names it. */
export function downloadUrl(href: string, name = ""): void {
  Object.assign(document.createElement("a"), { href, download: name }).click();
}
