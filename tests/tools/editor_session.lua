-- Drives `toyc lsp` through Neovim's own client. Takes the steps in $STEPS, and prints what each saw, as JSON.
local PATIENCE = 60000
local seen = { results = {} }
local published = {}
local client

local function path_of(uri) return vim.fn.fnamemodify(vim.uri_to_fname(uri), ":.") end

local function request(method, params)
  local reply = assert(client.request_sync(method, params, PATIENCE, 0))
  return reply.err and { error = reply.err.message } or reply.result or vim.NIL
end

local steps = {}

function steps.open(name)
  vim.cmd("hide edit " .. vim.fn.fnameescape(name))
  vim.lsp.buf_attach_client(0, client.id)
  return vim.fn.synIDattr(vim.fn.synID(1, 1, true), "name")
end

function steps.replace(old, new)
  for number, line in ipairs(vim.api.nvim_buf_get_lines(0, 0, -1, true)) do
    local first, last = line:find(old, 1, true)
    if first then
      vim.api.nvim_buf_set_text(0, number - 1, first - 1, number - 1, last, vim.split(new, "\n"))
      return true
    end
  end
  error("no '" .. old .. "'")
end

-- Waits until the file's diagnostics have these codes.
function steps.diagnostics(name, codes)
  local function current() return vim.tbl_map(function(item) return item.code end, published[name]) end
  vim.wait(PATIENCE, function() return published[name] and vim.deep_equal(current(), codes) end, 5)
  return published[name] or vim.NIL
end

-- Asks with the cursor at the `|` in `place`.
function steps.ask(method, place, extra)
  local before, after = place:match("(.*)|(.*)")
  for number, line in ipairs(vim.api.nvim_buf_get_lines(0, 0, -1, true)) do
    local first = line:find(before .. after, 1, true)
    if first then
      local position = { line = number - 1, character = select(2, vim.str_utfindex(line, first - 1 + #before)) }
      local whole = { start = { line = 0, character = 0 }, ["end"] = { line = vim.fn.line("$"), character = 0 } }
      local params = { textDocument = vim.lsp.util.make_text_document_params(), position = position, range = whole }
      return request(method, vim.tbl_extend("force", params, extra or {}))
    end
  end
  error("no '" .. place .. "'")
end

-- Applies the edit that the previous step got, and returns the text of each file that it changed.
function steps.apply()
  local last = seen.results[#seen.results]
  local edit = last[1] and last[1].edit or last
  vim.lsp.util.apply_workspace_edit(edit, "utf-16")
  local texts = {}
  for uri in pairs(edit.changes) do
    texts[path_of(uri)] = table.concat(vim.api.nvim_buf_get_lines(vim.uri_to_bufnr(uri), 0, -1, true), "\n") .. "\n"
  end
  return texts
end

local function session()
  client = vim.lsp.get_client_by_id(vim.lsp.start_client({
    cmd = { vim.env.TOYC, "lsp" },
    root_dir = vim.fn.getcwd(),
    init_options = { modulePath = { "lib" } },
    flags = { debounce_text_changes = 0 },
    on_exit = function(status) seen.status = status end,
    handlers = {
      ["textDocument/publishDiagnostics"] = function(_, result) published[path_of(result.uri)] = result.diagnostics end,
    },
  }))
  assert(vim.wait(PATIENCE, function() return client.initialized end, 5), "the server did not start")
  for _, step in ipairs(vim.json.decode(vim.env.STEPS)) do
    table.insert(seen.results, steps[step[1]](unpack(step, 2)))
  end
  client.stop()
  vim.wait(PATIENCE, function() return seen.status ~= nil end, 5)
end

seen.error = select(2, pcall(session))
io.stdout:write(vim.json.encode(seen))
vim.cmd("qall!")
