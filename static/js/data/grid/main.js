// The grid, wherever a page has one.
import "./clipboard.js";
import "./columns.js";
import "./keys.js";
import "./new-rows.js";
import "./others.js";
import "./totals.js";
