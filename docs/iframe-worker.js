// Browsers start no worker for a page that was opened as a file, and the search needs one.
// There, its script runs in a hidden frame instead.
if (location.protocol === "file:") {
  window.Worker = class {
    constructor(address) {
      this.frame = document.createElement("iframe");
      this.frame.hidden = true;
      document.body.append(this.frame);
      this.scope = this.frame.contentWindow;
      this.scope.postMessage = (data) => this.onmessage?.({ data });
      const script = Object.assign(this.scope.document.createElement("script"), { src: address });
      this.loaded = new Promise((resolve) => (script.onload = resolve));
      this.scope.document.head.append(script);
    }

    postMessage(data) {
      const copy = structuredClone(data);
      this.loaded.then(() => this.scope.onmessage({ data: copy }));
    }

    terminate() {
      this.frame.remove();
    }
  };
}
