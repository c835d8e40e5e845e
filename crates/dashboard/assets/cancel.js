// Cancels a job, once its owner has said so twice.

import { ask } from "./api.js";
import { byId, element } from "./dom.js";

// The controller decides in the end. This only spares people a refusal.
export function cancelButton(job, user) {
  if (job.ended || !(user.is_admin || job.owner === user.name)) return null;
  const what = job.tasks ? "every task of array" : "job";
  const whose = job.owner === user.name ? "" : `, which belongs to ${job.owner}`;
  const question = `Cancel ${what} ${job.label}, “${job.name}”${whose}?`;
  return element("button", { class: "danger", "data-cancel": job.id, "data-question": question }, "Cancel");
}

export function offerCancelling(onCancelled) {
  const [dialog, refusal, end] = ["confirm", "refusal", "end"].map(byId);
  document.addEventListener("click", ({ target }) => {
    if (!target.dataset?.cancel) return;
    byId("question").textContent = target.dataset.question;
    end.value = target.dataset.cancel;
    refusal.hidden = true;
    dialog.showModal();
  });
  byId("keep").onclick = () => dialog.close();
  end.onclick = async () => {
    end.disabled = true;
    try {
      await ask(`jobs/${end.value}/cancel`, { method: "POST" });
      dialog.close();
    } catch (error) {
      refusal.textContent = error.message;
      refusal.hidden = false;
    }
    end.disabled = false;
    onCancelled();
  };
}
