// MkDocs' search takes "-" and ":" for operators, so it would refuse a query such as --throw-away.
window.addEventListener("DOMContentLoaded", () => {
  const post = searchWorker.postMessage.bind(searchWorker);
  searchWorker.postMessage = (message) =>
    post(message.query ? { query: message.query.replace(/[-:]/g, " ") } : message);
});
