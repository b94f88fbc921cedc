// What every page of the data area has.
import "./conditions.js";
import "./field-form.js";
import "./inputs.js";
import "./record-form.js";
import "./show-more.js";
import "./sortable.js";
import "./thumbnails.js";
