/** The site's root URL on any host. The scripts are two levels below it, in `assets/lab/`. */
export const siteRoot = new URL("../../", import.meta.url);
