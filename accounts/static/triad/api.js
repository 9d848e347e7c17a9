SwaggerUIBundle({
  dom_id: "#routes",
  url: document.getElementById("routes").dataset.schema,
  docExpansion: "none",
  defaultModelsExpandDepth: -1,
  tagsSorter: "alpha",
  deepLinking: true,
  validatorUrl: null, // or it would send the schema's address to a validator on another host
});
